import java.util.List;
import java.util.Random;
import jobs.Digest;
import jobs.Job;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** A Spark job with two tasks that run at once. Each scores the same requests, as Main does. */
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
    Job job = Job.named("score", steps);
    Random random = new Random(2);
    Digest digest = new Digest();
    for (int step = 0; step < steps; step++) {
      job.step(random, digest);
    }
    return "result score " + digest;
  }
}
