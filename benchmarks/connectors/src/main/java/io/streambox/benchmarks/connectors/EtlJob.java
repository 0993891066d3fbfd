package io.streambox.benchmarks.connectors;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import io.streambox.benchmarks.jobs.WorkloadJob;
import io.streambox.benchmarks.workloads.Order;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.avro.coders.AvroCoder;
import org.apache.beam.sdk.extensions.avro.io.AvroIO;
import org.apache.beam.sdk.io.FileIO;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.io.parquet.ParquetIO;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.JavaFieldSchema;
import org.apache.beam.sdk.schemas.annotations.DefaultSchema;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.join.CoGbkResult;
import org.apache.beam.sdk.transforms.join.CoGroupByKey;
import org.apache.beam.sdk.transforms.join.KeyedPCollectionTuple;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TupleTag;

/**
 * A batch job on files of JSON lines. It joins orders with their customers, looks up each item's
 * category in a side input, and writes every sale both as Avro and as Parquet.
 */
public final class EtlJob {
  private static final Schema SALE =
      SchemaBuilder.record("Sale")
          .fields()
          .requiredLong("id")
          .requiredLong("customer")
          .requiredString("name")
          .requiredString("segment")
          .requiredString("item")
          .requiredString("category")
          .requiredString("country")
          .requiredInt("quantity")
          .requiredDouble("price")
          .endRecord();

  private static final TupleTag<Order> ORDERS = new TupleTag<>("orders");
  private static final TupleTag<Customer> CUSTOMER = new TupleTag<>("customer");

  /** The flags besides the runner's own. */
  public interface Options extends PipelineOptions {
    @Description("The folder of the files orders-*, customers-* and products-*")
    String getInputFolder();

    void setInputFolder(String folder);

    String getOutputFolder();

    void setOutputFolder(String folder);
  }

  /** A line of the customers' files. */
  @DefaultSchema(JavaFieldSchema.class)
  public static class Customer {
    public long id;
    public String name = "";
    public String segment = "";
  }

  /** A line of the products' files. */
  @DefaultSchema(JavaFieldSchema.class)
  public static class Product {
    public String item = "";
    public String category = "";
  }

  private EtlJob() {}

  public static void main(String[] args) {
    Options options = PipelineOptionsFactory.fromArgs(args).as(Options.class);
    Pipeline pipeline = Pipeline.create(options);
    PCollection<KV<Long, Order>> orders =
        read(pipeline, "orders", Order.class)
            .apply("KeyOrders", WithKeys.of((Order order) -> order.customer).withKeyType(longs()));
    PCollection<KV<Long, Customer>> customers =
        read(pipeline, "customers", Customer.class)
            .apply("KeyCustomers", WithKeys.of((Customer each) -> each.id).withKeyType(longs()));
    PCollectionView<Map<String, String>> categories =
        read(pipeline, "products", Product.class)
            .apply(
                "KeyProducts",
                MapElements.into(kvs(strings(), strings()))
                    .via(product -> KV.of(product.item, product.category)))
            .apply(View.asMap());
    PCollection<GenericRecord> sales =
        KeyedPCollectionTuple.of(ORDERS, orders)
            .and(CUSTOMER, customers)
            .apply(CoGroupByKey.create())
            .apply("Enrich", ParDo.of(new EnrichFn(categories)).withSideInputs(categories))
            .setCoder(AvroCoder.of(SALE));
    String folder = options.getOutputFolder();
    sales.apply(
        "WriteAvro", AvroIO.writeGenericRecords(SALE).to(folder + "/sales").withSuffix(".avro"));
    sales.apply(
        "WriteParquet",
        FileIO.<GenericRecord>write().via(ParquetIO.sink(SALE)).to(folder).withSuffix(".parquet"));
    WorkloadJob.runToItsEnd(pipeline);
  }

  private static <T> PCollection<T> read(Pipeline pipeline, String name, Class<T> type) {
    String folder = pipeline.getOptions().as(Options.class).getInputFolder();
    return pipeline
        .apply("Read " + name, TextIO.read().from(folder + "/" + name + "-*"))
        .apply("Parse " + name, ParDo.of(new ParseJsonFn<>(type)));
  }

  static final class EnrichFn extends DoFn<KV<Long, CoGbkResult>, GenericRecord> {
    private final PCollectionView<Map<String, String>> categories;

    EnrichFn(PCollectionView<Map<String, String>> categories) {
      this.categories = categories;
    }

    @ProcessElement
    public void process(ProcessContext context) {
      CoGbkResult joined = context.element().getValue();
      Customer customer = joined.getOnly(CUSTOMER);
      Map<String, String> categoryByItem = context.sideInput(categories);
      for (Order order : joined.getAll(ORDERS)) {
        GenericRecord sale = new GenericData.Record(SALE);
        sale.put("id", order.id);
        sale.put("customer", order.customer);
        sale.put("name", customer.name);
        sale.put("segment", customer.segment);
        sale.put("item", order.item);
        sale.put("category", categoryByItem.get(order.item));
        sale.put("country", order.country);
        sale.put("quantity", order.quantity);
        sale.put("price", order.price);
        context.output(sale);
      }
    }
  }
}
