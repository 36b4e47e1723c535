//! The web UI of mrs.
