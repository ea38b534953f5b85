version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  # The service is called ShapeCache, not ShapeCacheService.
  service_suffix: ShapeCache
  # gRPC has fixed the names of its health service.
  ignore: [grpc]
breaking:
  use:
    - FILE
