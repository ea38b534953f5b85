version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  # The service is called ShapeCache, not ShapeCacheService.
  service_suffix: ShapeCache
breaking:
  use:
    - FILE
