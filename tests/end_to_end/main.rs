//! The `mrs` program, run as its users run it: real processes on free loopback ports.

mod harness;

mod built_in_jobs;
mod cluster;
mod files;
mod gate;
mod input;
mod locality;
mod output;
mod refusals;
mod topology;
mod trust;
mod user_jobs;
