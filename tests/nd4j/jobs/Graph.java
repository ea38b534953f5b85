package jobs;

import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Runs a SameDiff graph, and its gradient, on 2 to 200 rows. */
final class Graph implements Job {
  private final SameDiff graph = SameDiff.create();

  Graph() {
    Random random = new Random(1);
    SDVariable input = graph.placeHolder("input", DataType.FLOAT, -1, 12);
    SDVariable weights = graph.var("weights", Data.uniform(random, 12, 6));
    SDVariable bias = graph.var("bias", Data.uniform(random, 6));
    SDVariable hidden = graph.nn.tanh(input.mmul(weights).div(12).add(bias));
    SDVariable scores = graph.nn.softmax("scores", hidden.sub(hidden.mean(true, 1)), 1);
    graph.argmax("labels", scores, 1);
    graph.cumsum(scores, false, false, 1).std(true, 0).sum().markAsLoss();
  }

  @Override
  public void step(Random random, Digest digest) {
    Map<String, INDArray> feed =
        Map.of("input", Data.uniform(random, Job.between(random, 2, 200), 12));
    new TreeMap<>(graph.output(feed, "scores", "labels")).values().forEach(digest::add);
    new TreeMap<>(graph.calculateGradients(feed, "weights", "bias")).values().forEach(digest::add);
  }
}
