//! Hadoop Streaming, as a job built on mr-api.
