//! The `mrs` program, run as its users run it: real processes on free loopback ports.

mod harness;

mod access;
mod audit;
mod bad_machines;
mod bad_tasks;
mod built_in_jobs;
mod chains;
mod client;
mod cluster;
mod details;
mod distcp;
mod distcp_faults;
mod files;
mod formats;
mod gate;
mod input;
mod jobtracker_restart;
mod limits;
mod locality;
mod lost_tracker;
mod manual;
mod moving;
mod nondeterminism;
mod output;
mod partitions;
mod refusals;
mod retirement;
mod settings;
mod shipping;
mod shuffle_faults;
mod side_files;
mod speculation;
mod topology;
mod trust;
mod user_jobs;
