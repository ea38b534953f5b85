package shapecache;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;

/**
 * A worker's way into the host's pool. One per process is enough.
 *
 * <p>A hit makes no round trip. With the daemon absent, hung or full, a client that is not strict
 * answers with correct private copies, and reattaches by itself.
 */
public final class Client implements AutoCloseable {
  /** The options of a client. */
  public static final class Builder {
    private byte[] name = {};
    private byte[] runtimeDir = {};
    private long deadlineMillis;
    private boolean strict;
    private boolean asyncMisses;

    private Builder() {}

    /** Shown by {@code shapecache clients}. Default: $SHAPECACHE_CLIENT_NAME, else the host's. */
    public Builder name(String name) {
      this.name = name.getBytes(UTF_8);
      return this;
    }

    /** Default: $SHAPECACHE_RUNTIME_DIR, else this user's directory, else /run/shapecache. */
    public Builder runtimeDir(Path runtimeDir) {
      this.runtimeDir = runtimeDir.toString().getBytes(UTF_8);
      return this;
    }

    /** The longest that one request waits for the daemon. Default: 2 seconds. */
    public Builder deadline(Duration deadline) {
      if (deadline.toMillis() < 1) {
        throw new ShapeCacheException(ShapeCacheException.Code.INVALID_ARGUMENT,
            "the deadline is " + deadline + ": use 1 ms or more");
      }
      deadlineMillis = deadline.toMillis();
      return this;
    }

    /** Whether to throw where the client would otherwise answer with a private copy. */
    public Builder strict(boolean strict) {
      this.strict = strict;
      return this;
    }

    /**
     * Whether a miss on a shape or a small pack gets a private copy at once. The daemon adds the
     * entry in the background, and later lookups are shared. A strict client always waits.
     */
    public Builder asyncMisses(boolean asyncMisses) {
      this.asyncMisses = asyncMisses;
      return this;
    }

    /** Needs no daemon, unless the client is strict. */
    public Client connect() {
      CollectionPolicy.beforeConnect();
      return new Client(
          NativeClient.connect(name, runtimeDir, deadlineMillis, strict, asyncMisses));
    }
  }

  private final Peer peer;

  private Client(long address) {
    peer = new Peer("Client", address);
  }

  /** With the default options. Needs no daemon. */
  public static Client connect() {
    return builder().connect();
  }

  public static Builder builder() {
    return new Builder();
  }

  public ShapeRef getOrCreate(Shape shape) {
    long handle = peer.use(address -> NativeClient.tryGet(address, shape.words));
    if (handle == 0) {
      LongFunction<Long> lookup = address -> NativeClient.getOrCreate(address, shape.words);
      LongFunction<Long> forecast =
          address -> NativeClient.poolBytesIfMissing(address, shape.words);
      handle = CollectionPolicy.withRoom(() -> peer.use(lookup), () -> peer.use(forecast));
    }
    return new ShapeRef(new Peer("ShapeRef", handle), true);
  }

  /** {@code dims} names the axes that stay inside each sub-tensor. */
  public TadRef getOrCreateTad(Shape shape, long... dims) {
    return getOrCreateTad(shape, dims, false);
  }

  /** With {@code keepDims} the other axes stay too, with extent 1. */
  public TadRef getOrCreateTad(Shape shape, long[] dims, boolean keepDims) {
    long handle = peer.use(address -> NativeClient.tryGetTad(address, shape.words, dims, keepDims));
    if (handle == 0) {
      LongFunction<Long> lookup =
          address -> NativeClient.getOrCreateTad(address, shape.words, dims, keepDims);
      LongFunction<Long> forecast =
          address -> NativeClient.poolBytesIfTadMissing(address, shape.words, dims, keepDims);
      handle = CollectionPolicy.withRoom(() -> peer.use(lookup), () -> peer.use(forecast));
    }
    return new TadRef(new Peer("TadRef", handle), true);
  }

  /**
   * Like {@link #getOrCreate} for each shape, in order, with at most one round trip per 1,024
   * misses. Close each handle.
   */
  public List<ShapeRef> getOrCreateBatch(List<Shape> shapes) {
    long[][] words = shapes.stream().map(shape -> shape.words).toArray(long[][] ::new);
    LongFunction<long[]> lookup = address -> NativeClient.getOrCreateBatch(address, words);
    Forecast forecast = (address, i) -> NativeClient.poolBytesIfMissing(address, words[i]);
    long[] handles = lookUpAll(words.length, lookup, forecast);
    return Arrays.stream(handles)
        .mapToObj(handle -> new ShapeRef(new Peer("ShapeRef", handle), true))
        .toList();
  }

  /** As {@link #getOrCreateBatch}, for TAD packs. An invalid request fails the whole call. */
  public List<TadRef> getOrCreateTadBatch(List<TadRequest> requests) {
    TadRequest[] items = requests.toArray(TadRequest[] ::new);
    long[][] words = new long[items.length][];
    long[][] dims = new long[items.length][];
    boolean[] keepDims = new boolean[items.length];
    for (int i = 0; i < items.length; i++) {
      words[i] = items[i].shape.words;
      dims[i] = items[i].dims;
      keepDims[i] = items[i].keepDims;
    }
    LongFunction<long[]> lookup =
        address -> NativeClient.getOrCreateTadBatch(address, words, dims, keepDims);
    Forecast forecast =
        (address, i) -> NativeClient.poolBytesIfTadMissing(address, words[i], dims[i], keepDims[i]);
    long[] handles = lookUpAll(items.length, lookup, forecast);
    return Arrays.stream(handles)
        .mapToObj(handle -> new TadRef(new Peer("TadRef", handle), true))
        .toList();
  }

  /** What {@link CollectionPolicy#withRoom} asks, for one item of a batch. */
  private interface Forecast {
    long poolBytesIfMissing(long address, int item);
  }

  private long[] lookUpAll(int count, LongFunction<long[]> lookup, Forecast forecast) {
    LongFunction<Long> ofFirstMiss = address -> {
      long bytes = 0;
      for (int i = 0; i < count && bytes == 0; i++) {
        bytes = forecast.poolBytesIfMissing(address, i);
      }
      return bytes;
    };
    return CollectionPolicy.withRoom(() -> peer.use(lookup), () -> peer.use(ofFirstMiss));
  }

  /** Interns {@code shape} with new extents, of which one may be -1, in its own order. */
  public Reshaped reshape(Shape shape, long... extents) {
    return reshape(shape, extents, shape.order());
  }

  public Reshaped reshape(Shape shape, long[] extents, Order order) {
    Shape.Reshaped result = shape.reshape(extents, order);
    return new Reshaped(getOrCreate(result.shape()), result.needsCopy());
  }

  /** Whether the pool has the shape. Throws if no daemon can answer. */
  public boolean exists(Shape shape) {
    return peer.use(address -> NativeClient.exists(address, shape.words));
  }

  /** Whether the pool has the pack. Throws if no daemon can answer. */
  public boolean existsTad(Shape shape, long... dims) {
    return existsTad(shape, dims, false);
  }

  public boolean existsTad(Shape shape, long[] dims, boolean keepDims) {
    return peer.use(address -> NativeClient.existsTad(address, shape.words, dims, keepDims));
  }

  /** Throws if no daemon can answer. */
  public Stats stats() {
    return Stats.read(LongBuffer.wrap(peer.use(NativeClient::stats)));
  }

  /** Needs no daemon. */
  public LocalStats localStats() {
    return LocalStats.read(LongBuffer.wrap(peer.use(NativeClient::localStats)));
  }

  /**
   * For leak hunts: prints how many shared handles are live and, if SHAPECACHE_TRACK_HANDLES=1 was
   * set when the client connected, their keys and the native stacks that made them.
   */
  public void printHandles(PrintStream out) {
    out.print(new String(peer.use(NativeClient::describeHandles), UTF_8));
  }

  /** Handles stay valid. The connection closes with the last of them. */
  @Override
  public void close() {
    peer.close();
  }
}
