#pragma once

#include <cstdint>
#include <memory_resource>
#include <set>
#include <utility>

#include "record/window.h"

namespace streambox {

// The base class of a WindowList's items, which gives each its window and its links.
template <typename Item>
class WindowListItem {
 public:
  const Window& window() const { return window_; }

 private:
  template <typename>
  friend class WindowList;

  Item* previous_ = nullptr;
  Item* next_ = nullptr;
  Window window_;
};

// One key's items, each in a different window, in order of window.
//
// Most keys have one or two windows and use the last, so this is an intrusive circular list that is
// searched from its end. It is much smaller than a standard map. A list that grows long gets a
// search tree as its index. Not thread-safe; borrows the items.
template <typename Item>
class WindowList {
 public:
  // Erasing an item invalidates all iterators.
  class Iterator {
   public:
    Iterator(Item* at, const Item* last) : at_(at), last_(last) {}

    Item& operator*() const { return *at_; }
    Item* operator->() const { return at_; }
    void operator++() { at_ = at_ == last_ ? nullptr : at_->next_; }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    Item* at_;
    const Item* last_;
  };

  WindowList() = default;
  WindowList(const WindowList&) = delete;
  WindowList& operator=(const WindowList&) = delete;
  ~WindowList() { drop_index(); }

  bool empty() const { return last_ == nullptr; }
  size_t size() const { return size_; }
  // Returns the item of the latest window, or null if the list is empty.
  Item* last() const { return last_; }
  // Requires at least two items.
  Item& before_last() const { return *last_->previous_; }

  Iterator begin() const { return {empty() ? nullptr : last_->next_, last_}; }
  Iterator end() const { return {nullptr, last_}; }

  // Returns the first item whose window is not before `window`.
  Iterator lower_bound(const Window& window) const { return {first_from(window), last_}; }

  // Returns the window's item, or null.
  Item* find(const Window& window) const {
    if (!empty() && last_->window_ == window) return last_;
    Item* const found = first_from(window);
    return found != nullptr && found->window_ == window ? found : nullptr;
  }

  // Adds an item in a window that has none yet. The index, if one is needed, is put in `memory`.
  // The item is in the list even if that throws.
  void insert(Item& item, const Window& window, std::pmr::memory_resource* memory) {
    item.window_ = window;
    if (empty()) {
      last_ = item.previous_ = item.next_ = &item;
    } else {
      Item* const later = first_from(window);
      item.next_ = later != nullptr ? later : last_->next_;
      item.previous_ = std::exchange(item.next_->previous_, &item);
      item.previous_->next_ = &item;
      if (later == nullptr) last_ = &item;
    }
    ++size_;
    if (index_ != nullptr) {
      index_->insert(index_->end(), &item);
    } else if (size_ > kMaxUnindexed) {
      index_ = std::pmr::polymorphic_allocator<>(memory).new_object<Index>();
      for (Item& each : *this) index_->insert(index_->end(), &each);
    }
  }

  void erase(Item& item) {
    if (index_ != nullptr) index_->erase(&item);
    item.previous_->next_ = item.next_;
    item.next_->previous_ = item.previous_;
    if (&item == last_) last_ = item.previous_;
    if (--size_ == 0) last_ = nullptr;
    // The index stays until the list is well below the limit, so that it is seldom rebuilt.
    if (size_ < kMaxUnindexed / 2) drop_index();
  }

 private:
  static constexpr size_t kMaxUnindexed = 8;

  struct ByWindow {
    using is_transparent = void;

    bool operator()(const Item* a, const Item* b) const { return a->window() < b->window(); }
    bool operator()(const Item* a, const Window& b) const { return a->window() < b; }
  };
  using Index = std::pmr::set<Item*, ByWindow>;

  // Returns the first item whose window is not before `window`, or null.
  Item* first_from(const Window& window) const {
    if (empty() || last_->window_ < window) return nullptr;
    if (index_ != nullptr) return *index_->lower_bound(window);
    Item* found = last_;
    while (found->previous_ != last_ && found->previous_->window_ >= window) {
      found = found->previous_;
    }
    return found;
  }

  void drop_index() {
    if (index_ == nullptr) return;
    index_->get_allocator().delete_object(index_);
    index_ = nullptr;
  }

  Item* last_ = nullptr;
  // The list owns its index.
  Index* index_ = nullptr;
  uint32_t size_ = 0;
};

}  // namespace streambox
