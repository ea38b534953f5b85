package jobs;

import java.util.Random;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Trains two convolutions on batches of 1 to 4 images, with sides of 32 to 96. */
final class Cnn implements Job {
  private final MultiLayerNetwork network = new MultiLayerNetwork(
      new NeuralNetConfiguration.Builder()
          .seed(1)
          .activation(Activation.RELU)
          .list(new ConvolutionLayer.Builder(3, 3).nIn(3).nOut(8).build(),
              new ConvolutionLayer.Builder(3, 3).nIn(8).nOut(16).build(),
              new GlobalPoolingLayer.Builder().build(),
              new OutputLayer.Builder().nIn(16).nOut(4).activation(Activation.SOFTMAX).build())
          .build());

  Cnn() {
    network.init();
  }

  @Override
  public void step(Random random, Digest digest) {
    int batch = Job.between(random, 1, 4);
    INDArray images =
        Data.uniform(random, batch, 3, Job.between(random, 32, 96), Job.between(random, 32, 96));
    network.fit(images, Data.uniform(random, batch, 4).divi(2));
    digest.add(network.getParam("0_W"), network.getParam("3_b"));
  }
}
