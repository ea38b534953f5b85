"""Calls one RPC with grpcio and prints each reply as JSON: call_rpc.py TARGET METHOD REQUEST.

The modules that protoc generates from shape_cache.proto must be on PYTHONPATH.
"""

import sys

import grpc
import shape_cache_pb2
import shape_cache_pb2_grpc
from google.protobuf import json_format, message

target, method, text = sys.argv[1:]
request = json_format.Parse(text, getattr(shape_cache_pb2, method + "Request")())
with grpc.insecure_channel(target) as channel:
    result = getattr(shape_cache_pb2_grpc.ShapeCacheStub(channel), method)(request)
    for reply in [result] if isinstance(result, message.Message) else result:
        print(json_format.MessageToJson(reply))
