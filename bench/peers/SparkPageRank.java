import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;

/** Ten rounds of PageRank. The links are cached and partitioned once, so a round shuffles only shares of rank. */
final class SparkPageRank {
  private static final int ROUNDS = 10;
  private static final double DAMPING = 0.85;

  private static String[] distinct(Iterable<String> targets) {
    Set<String> found = new HashSet<>();
    targets.forEach(found::add);
    found.remove("");
    return found.toArray(new String[0]);
  }

  static JavaPairRDD<String, Double> ranks(JavaPairRDD<String, String> edges, int partitions) {
    HashPartitioner partitioner = new HashPartitioner(partitions);
    JavaPairRDD<String, String[]> links = edges
        .flatMapToPair(edge -> List.of(edge, Tuple2.apply(edge._2(), "")).iterator())
        .groupByKey(partitioner)
        .mapValues(SparkPageRank::distinct)
        .cache();
    long count = links.count();
    JavaPairRDD<String, Tuple2<String[], Double>> pages = links.mapValues(targets -> Tuple2.apply(targets, 1.0));
    for (int round = 0; round < ROUNDS; round++) {
      double spread = pages.values().mapToDouble(page -> page._1().length == 0 ? page._2() : 0).sum() / count;
      JavaPairRDD<String, Double> received = pages.values().flatMapToPair(page -> {
        List<Tuple2<String, Double>> shares = new ArrayList<>(page._1().length);
        for (String target : page._1()) {
          shares.add(Tuple2.apply(target, page._2() / page._1().length));
        }
        return shares.iterator();
      }).reduceByKey(partitioner, Double::sum);
      pages = links.leftOuterJoin(received)
          .mapValues(page -> Tuple2.apply(page._1(), 1 - DAMPING + DAMPING * (spread + page._2().or(0.0))))
          .cache();
    }
    return pages.mapValues(page -> page._2() / count);
  }
}
