package jobs;

import java.util.Random;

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

  /** A uniform draw from {@code least} to {@code most}. */
  static int between(Random random, int least, int most) {
    return least + random.nextInt(most - least + 1);
  }
}
