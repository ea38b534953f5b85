package jobs;

import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.Random;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Serves requests of 1 to 20,000 rows with a perceptron of 20, 32 and 3 units. */
final class Score implements Job {
  private static final int MOST_ROWS = 20_000;
  // The results live in a workspace, so they leave nothing for the garbage collector to find.
  private static final WorkspaceConfiguration RESULTS =
      WorkspaceConfiguration.builder().initialSize(4 << 20).build();

  private final INDArray features = Data.uniform(new Random(1), MOST_ROWS, 20);
  private final MultiLayerNetwork network = new MultiLayerNetwork(
      new NeuralNetConfiguration.Builder()
          .seed(1)
          .list(new DenseLayer.Builder().nIn(20).nOut(32).activation(Activation.RELU).build(),
              new OutputLayer.Builder().nIn(32).nOut(3).build())
          .build());

  Score() {
    network.init();
  }

  @Override
  public void step(Random random, Digest digest) {
    int rows = Job.between(random, 1, MOST_ROWS);
    try (MemoryWorkspace results =
             Nd4j.getWorkspaceManager().getAndActivateWorkspace(RESULTS, "results")) {
      INDArray scores = network.output(features.get(interval(0, rows), all()), false, results);
      digest.add(scores.argMax(1).sumNumber().longValue());
      digest.add(scores.getRow(rows - 1));
    }
  }
}
