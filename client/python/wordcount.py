"""Submits the built-in word count through the JobTracker's gRPC API, and waits for it.

Usage: wordcount.py CLUSTER_FILE INPUT OUTPUT

The package `mrs` is generated from `proto/mrs/*.proto`, as docs/operations.md shows.
"""

import secrets
import sys
import tomllib
from pathlib import Path

import grpc
from mrs import client_pb2, client_pb2_grpc, job_pb2

# The certificate names the JobTracker's role, so that it holds at any address.
SERVER_NAME = "jobtracker.mrs.invalid"
WAIT_MILLIS = 10_000


def connect(cluster_file: Path) -> grpc.Channel:
    cluster = tomllib.loads(cluster_file.read_text())
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(cluster["authority"].encode()),
        grpc.access_token_call_credentials(cluster["token"]),
    )
    return grpc.secure_channel(
        cluster["address"], credentials, [("grpc.ssl_target_name_override", SERVER_NAME)]
    )


def absolute(path: str) -> bytes:
    return path.encode() if "://" in path else bytes(Path(path).absolute())


def count_words(jobtracker: client_pb2_grpc.JobTrackerStub, source: str, output: str) -> str:
    """Returns the job's id."""
    # A built-in job runs only on trackers of the version that it names.
    trackers = jobtracker.ListTrackers(job_pb2.Empty()).trackers
    if not trackers:
        sys.exit("the cluster has no trackers")
    spec = job_pb2.JobSpec(
        name="wordcount from Python",
        program=job_pb2.Program(built_in="wordcount", version=trackers[0].identity.version),
        stage="main",
        shuffle=job_pb2.SHUFFLE_HASHED,
        inputs=[absolute(source)],
        output=absolute(output),
    )
    # Sent again with the same key, a submission yields the same job.
    reply = jobtracker.SubmitJob(client_pb2.Submission(key=secrets.token_hex(), spec=spec))
    if reply.HasField("gate_closed"):
        sys.exit(f"{reply.gate_closed.by} has closed the gate: {reply.gate_closed.reason}")
    return reply.accepted.job


def wait(jobtracker: client_pb2_grpc.JobTrackerStub, job: str) -> job_pb2.JobStatus:
    while True:
        status = jobtracker.GetJob(client_pb2.JobQuery(job=job, wait_millis=WAIT_MILLIS))
        if status.HasField("finished_at"):
            return status


def main(cluster_file: str, source: str, output: str) -> None:
    with connect(Path(cluster_file)) as channel:
        jobtracker = client_pb2_grpc.JobTrackerStub(channel)
        try:
            status = wait(jobtracker, count_words(jobtracker, source, output))
        except grpc.RpcError as error:
            sys.exit(error.details())
    if status.state != job_pb2.JOB_STATE_SUCCEEDED:
        sys.exit(f"{status.id}: {status.error}")
    print(f"{status.id} succeeded")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
