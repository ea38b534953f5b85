/**
 * A worker's way into the host's pool of tensor shapes and TAD packs. Start at {@link
 * shapecache.Client}.
 *
 * <p>Every class is thread-safe, but for {@link shapecache.Client.Builder}. Bad input throws {@link
 * shapecache.ShapeCacheException}, a null argument {@link NullPointerException}, and the use of a
 * closed client or handle {@link IllegalStateException}.
 */
package shapecache;
