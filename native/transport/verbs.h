#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <memory>
#include <optional>
#include <string>

#include "transport/kernel_objects.h"
#include "transport/loaded_functions.h"

// libibverbs and librdmacm, loaded at run time. The calls of the data path are inline in their
// headers, and go straight to the device's driver.

namespace streambox {

struct VerbsFunctions : LoadedFunctions {
  VerbsFunctions() : LoadedFunctions("libibverbs.so.1") {}

  STREAMBOX_LOAD(ibv_ack_cq_events);
  STREAMBOX_LOAD(ibv_alloc_pd);
  STREAMBOX_LOAD(ibv_create_comp_channel);
  STREAMBOX_LOAD(ibv_create_cq);
  STREAMBOX_LOAD(ibv_dealloc_pd);
  STREAMBOX_LOAD(ibv_dereg_mr);
  STREAMBOX_LOAD(ibv_destroy_comp_channel);
  STREAMBOX_LOAD(ibv_destroy_cq);
  STREAMBOX_LOAD(ibv_free_device_list);
  STREAMBOX_LOAD(ibv_get_cq_event);
  STREAMBOX_LOAD(ibv_get_device_list);
  STREAMBOX_LOAD(ibv_reg_mr);
  STREAMBOX_LOAD(ibv_wc_status_str);
};

struct RdmaCmFunctions : LoadedFunctions {
  RdmaCmFunctions() : LoadedFunctions("librdmacm.so.1") {}

  STREAMBOX_LOAD(rdma_accept);
  STREAMBOX_LOAD(rdma_ack_cm_event);
  STREAMBOX_LOAD(rdma_bind_addr);
  STREAMBOX_LOAD(rdma_connect);
  STREAMBOX_LOAD(rdma_create_event_channel);
  STREAMBOX_LOAD(rdma_create_id);
  STREAMBOX_LOAD(rdma_create_qp);
  STREAMBOX_LOAD(rdma_destroy_event_channel);
  STREAMBOX_LOAD(rdma_destroy_id);
  STREAMBOX_LOAD(rdma_destroy_qp);
  STREAMBOX_LOAD(rdma_disconnect);
  STREAMBOX_LOAD(rdma_event_str);
  STREAMBOX_LOAD(rdma_get_cm_event);
  STREAMBOX_LOAD(rdma_get_src_port);
  STREAMBOX_LOAD(rdma_listen);
  STREAMBOX_LOAD(rdma_migrate_id);
  STREAMBOX_LOAD(rdma_resolve_addr);
  STREAMBOX_LOAD(rdma_resolve_route);
};

const VerbsFunctions& verbs();
const RdmaCmFunctions& rdma_cm();

struct VerbsDeleter {
  void operator()(ibv_pd* domain) const { verbs().ibv_dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { verbs().ibv_dereg_mr(region); }
  void operator()(ibv_cq* queue) const { verbs().ibv_destroy_cq(queue); }
  void operator()(ibv_comp_channel* events) const { verbs().ibv_destroy_comp_channel(events); }
  void operator()(rdma_event_channel* events) const {
    rdma_cm().rdma_destroy_event_channel(events);
  }
  void operator()(rdma_cm_id* id) const { rdma_cm().rdma_destroy_id(id); }
};

template <typename Object>
using VerbsOwner = std::unique_ptr<Object, VerbsDeleter>;

// Takes the result of the call that was to do `action`. Throws std::system_error if that is null.
template <typename Object>
VerbsOwner<Object> own_verbs(Object* result, const char* action) {
  if (result == nullptr) throw_errno(action);
  return VerbsOwner<Object>(result);
}

void make_non_blocking(int fd);

// The event channel on which the RDMA connection manager reports about connection identifiers. The
// identifiers must be destroyed before it is.
class ConnectionEvents {
 public:
  struct Event {
    rdma_cm_event_type type;
    rdma_cm_id* id;
    std::string private_data;
  };

  ConnectionEvents();

  int fd() const { return channel_->fd; }
  VerbsOwner<rdma_cm_id> new_id() const;
  // Moves an identifier here from another ConnectionEvents, together with its pending events.
  void adopt(rdma_cm_id* id) const;

  // Returns the next event, or nothing if there is none. It never waits.
  std::optional<Event> next() const;

 private:
  VerbsOwner<rdma_event_channel> channel_;
};

}  // namespace streambox
