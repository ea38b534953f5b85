package jobs;

import java.util.Random;
import java.util.function.IntConsumer;

/** A program that works in steps. Its data and weights are float32, and come from fixed seeds. */
public interface Job {
  /** Does one step, and adds every result to {@code digest}. */
  void step(Random random, Digest digest);

  /** Makes the job of that name, with room for that many steps. */
  static Job named(String name, int steps) {
    return switch (name) {
      case "knn" -> new Knn(steps);
      case "score" -> new Score();
      case "lstm" -> new Lstm();
      case "cnn" -> new Cnn();
      case "tiny" -> new Tiny();
      case "operations" -> new Operations();
      case "empty" -> Operations::stepWithEmpty;
      case "lists" -> new Lists();
      case "graph" -> new Graph();
      default -> throw new IllegalArgumentException("there is no job named " + name);
    };
  }

  /** Runs the job of that name, and returns the line "result NAME DIGEST". Steps count from 1. */
  static String run(String name, int steps, IntConsumer afterStep) {
    Job job = named(name, steps);
    Random random = new Random(2);
    Digest digest = new Digest();
    for (int step = 1; step <= steps; step++) {
      job.step(random, digest);
      afterStep.accept(step);
    }
    return "result " + name + " " + digest;
  }

  /** A uniform draw from {@code least} to {@code most}. */
  static int between(Random random, int least, int most) {
    return least + random.nextInt(most - least + 1);
  }
}
