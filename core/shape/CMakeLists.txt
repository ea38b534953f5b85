target_sources(shapecache_core PRIVATE
  builders.cc
  dtype.cc
  fill_offsets.cc
  id.cc
  key.cc
  layout.cc
  names.cc
  queries.cc
  refuse.cc
  reshape.cc
  tad_plan.cc
  validate.cc
  views.cc)
