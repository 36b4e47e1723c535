"""Prints what standard clients make of a cluster. Usage: probe.py CLUSTER_FILE METRICS_ADDRESS..."""

import http.client
import sys
import tomllib
from pathlib import Path

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from prometheus_client.openmetrics.parser import text_string_to_metric_families

cluster = tomllib.loads(Path(sys.argv[1]).read_text())
tls = grpc.ssl_channel_credentials(cluster["authority"].encode())
options = [("grpc.ssl_target_name_override", "jobtracker.mrs.invalid"), ("grpc.enable_http_proxy", 0)]

with grpc.secure_channel(cluster["address"], tls, options) as channel:
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    print(health_pb2.HealthCheckResponse.ServingStatus.Name(answer.status))

with_token = grpc.composite_channel_credentials(tls, grpc.access_token_call_credentials(cluster["token"]))
with grpc.secure_channel(cluster["address"], with_token, options) as channel:
    database = ProtoReflectionDescriptorDatabase(channel)
    pool = DescriptorPool(database)
    for service in database.get_services():
        for method in pool.FindServiceByName(service).methods:
            print(method.full_name, "takes", method.input_type.full_name)

for address in sys.argv[2:]:
    connection = http.client.HTTPConnection(address)
    connection.request("GET", "/metrics")
    for family in text_string_to_metric_families(connection.getresponse().read().decode()):
        print(family.type, family.name)
