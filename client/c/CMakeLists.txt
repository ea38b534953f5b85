target_sources(shapecache_client_objects PRIVATE boundary.cc builders.cc client.cc handles.cc)
