import java.util.List;
import jobs.Job;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** A Spark job with two tasks that run at once. Each scores the same requests. */
public final class Scoring {
  private Scoring() {}

  public static void main(String[] arguments) {
    int steps = Integer.parseInt(arguments[0]);
    try (JavaSparkContext spark = new JavaSparkContext()) {
      JavaRDD<Integer> tasks = spark.parallelize(List.of(steps, steps), 2);
      tasks.map(Scoring::score).collect().forEach(System.out::println);
    }
  }

  private static String score(int steps) {
    return Job.run("score", steps, step -> {});
  }
}
