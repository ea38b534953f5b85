target_sources(shapecache_client_objects PRIVATE boundary.cc client.cc handles.cc shapes.cc)
