//! A network namespace for each tracker, on a bridge that has the JobTracker's address.

use std::process::Command;

use crate::isolation::shell;

pub const JOBTRACKER: &str = "10.0.0.254";
/// Everyone but the JobTracker.
pub const PEERS: &str = "10.0.0.1-10.0.0.253";

pub fn build(hosts: &[&str]) {
    // `ip netns` keeps its names in /run.
    let mut script = format!(
        "mount -t tmpfs run /run
         ip link set lo up
         ip link add name switch address 02:00:00:00:00:01 up type bridge
         ip address add {JOBTRACKER}/24 dev switch"
    );
    for (host, number) in hosts.iter().zip(1..) {
        script += &format!(
            "
            ip netns add {host}
            ip link add name {host} master switch up type veth peer name eth0 netns {host}
            ip -n {host} address add 10.0.0.{number}/24 dev eth0
            ip -n {host} link set eth0 up"
        );
    }
    shell(&script);
}

/// `command`, run on `host`. It keeps its process id.
pub fn on(host: &str, command: &Command) -> Command {
    let mut entering = Command::new("nsenter");
    entering.arg(format!("--net=/run/netns/{host}")).arg(command.get_program()).args(command.get_args());
    entering.current_dir(command.get_current_dir().unwrap());
    entering
}

fn nft(host: &str, commands: &str) -> String {
    shell(&format!("nsenter --net=/run/netns/{host} nft '{commands}'"))
}

/// Silently drops all traffic between `host` and `others`.
pub fn cut(host: &str, others: &str) {
    nft(
        host,
        &format!(
            "table ip cut {{
                 chain arriving {{ type filter hook input priority 0; ip saddr {others} counter drop; }}
                 chain leaving {{ type filter hook postrouting priority 0; ip daddr {others} counter drop; }}
             }}"
        ),
    );
}

pub fn has_dropped_packets(host: &str) -> bool {
    nft(host, "list table ip cut").split("packets ").skip(1).any(|count| !count.starts_with("0 "))
}

pub fn mend(host: &str) {
    nft(host, "delete table ip cut");
}
