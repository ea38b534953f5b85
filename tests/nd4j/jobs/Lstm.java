package jobs;

import java.util.Random;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Trains an LSTM of 32, 64 and 16 units on batches of 4 to 32 sequences of length 10 to 100. */
final class Lstm implements Job {
  private final MultiLayerNetwork network = new MultiLayerNetwork(
      new NeuralNetConfiguration.Builder()
          .seed(1)
          .list(new LSTM.Builder().nIn(32).nOut(64).activation(Activation.TANH).build(),
              new RnnOutputLayer.Builder().nIn(64).nOut(16).build())
          .build());

  Lstm() {
    network.init();
  }

  @Override
  public void step(Random random, Digest digest) {
    int batch = Job.between(random, 4, 32);
    int length = Job.between(random, 10, 100);
    INDArray labels = Data.uniform(random, batch, 16, length).divi(8);
    network.fit(Data.uniform(random, batch, 32, length), labels);
    digest.add(network.getParam("0_b"), network.getParam("1_b"));
  }
}
