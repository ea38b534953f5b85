// The Java methods of ND4J 1.0.0-M2.1 that the agent wraps in an Operation (operation.h).
// docs/nd4j.md explains the choice.
//
// A method belongs here if it, or native code below it, asks for TAD packs, and if nothing keeps a
// pack's pointers once it has returned. Leaving one out is safe: libnd4j then answers its requests.
#pragma once

#include <array>
#include <string_view>

namespace shapecache::nd4j {

// An instance method, with its names written as in a class file. It must return an object or void,
// and have no floating-point parameter.
struct OperationMethod {
  const char* owner;
  const char* name;
  const char* descriptor;
};

// The agent moves each method's code to a private method, whose name has this suffix.
inline constexpr std::string_view kBodySuffix = "$shapecache";

inline constexpr const char* kExecutioner = "org/nd4j/linalg/cpu/nativecpu/ops/NativeOpExecutioner";
inline constexpr const char* kFactory = "org/nd4j/linalg/cpu/nativecpu/CpuNDArrayFactory";
inline constexpr const char* kBaseArray = "org/nd4j/linalg/api/ndarray/BaseNDArray";

#define ARRAY "Lorg/nd4j/linalg/api/ndarray/INDArray;"
#define OPS(name) "Lorg/nd4j/linalg/api/ops/" name ";"
#define OP_AND_CONTEXT(name) "(" OPS(name) OPS("OpContext") ")"

inline constexpr auto kOperationMethods = std::to_array<OperationMethod>({
    {kExecutioner, "exec", OP_AND_CONTEXT("ReduceOp") ARRAY},
    {kExecutioner, "exec", OP_AND_CONTEXT("IndexAccumulation") ARRAY},
    {kExecutioner, "exec", OP_AND_CONTEXT("BroadcastOp") ARRAY},
    {kExecutioner, "exec", OP_AND_CONTEXT("CustomOp") "[" ARRAY},
    {kExecutioner, "calculateOutputShape", OP_AND_CONTEXT("CustomOp") "Ljava/util/List;"},
    {kExecutioner, "invokeScalarAlongDimension", OP_AND_CONTEXT("ScalarOp") "V"},
    {kExecutioner, "scatterUpdate",
     "(" OPS("impl/scatter/ScatterUpdate$UpdateOp") ARRAY ARRAY ARRAY "[I)V"},
    {kFactory, "pullRows", "(" ARRAY ARRAY "I[J)" ARRAY},
    {kFactory, "shuffle", "(Ljava/util/List;Ljava/util/Random;Ljava/util/List;)V"},
    {kFactory, "sort", "(" ARRAY "Z[I)" ARRAY},
    {kFactory, "tear", "(" ARRAY "[I)[" ARRAY},
    {kBaseArray, "tensorAlongDimension", "(J[I)" ARRAY},
});

#undef ARRAY
#undef OPS
#undef OP_AND_CONTEXT

}  // namespace shapecache::nd4j
