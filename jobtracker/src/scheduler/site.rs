//! The site's role in a move. These rules are what keeps two sites from publishing at once: a site is
//! fenced only when it has nothing left to publish, and promoted only when nothing is replicated into it.

use mrs_proto::Site;

use super::{Refusal, Scheduler};

impl Scheduler {
    pub(super) fn is_replica(&self) -> bool {
        self.standing.site.as_ref().is_some_and(|site| !site.follows.is_empty())
    }

    pub fn site(&self) -> Site {
        Site { last_job: self.next_job.number - 1, ..self.standing.site.clone().unwrap_or_default() }
    }

    pub(super) fn check_replication_token(&self, token: &str) -> Result<(), Refusal> {
        let is_current = self.standing.site.as_ref().is_some_and(|site| site.replication_token == token);
        if is_current && self.is_replica() { Ok(()) } else { Err(Refusal::StaleReplicator) }
    }

    /// Replaces the record if nobody has changed it since `wanted` was read.
    pub fn on_site(&mut self, by: &str, wanted: Site) -> Result<Site, Refusal> {
        let current = self.site();
        let next = Site {
            generation: wanted.generation.saturating_add(1),
            last_job: wanted.last_job.max(current.last_job),
            ..wanted
        };
        // The same change again, after its answer was lost.
        if current == next {
            return Ok(current);
        }
        if (&current.id, current.generation + 1) != (&next.id, next.generation)
            || next.last_job > u32::MAX / 2
        {
            return Err(Refusal::SiteChanged);
        }
        if next.follows != current.follows {
            let left = self.jobs.len() + self.standing.leases.len();
            if left > 0 {
                return Err(Refusal::NotDrained(left));
            }
            let detail = if next.follows.is_empty() {
                "promoted: this site follows no other".into()
            } else {
                format!("fenced in favour of the site {}", next.follows)
            };
            self.audit(by, "site", Vec::new(), detail);
        }
        self.next_job.number = next.last_job + 1;
        self.standing.site = Some(next.clone());
        self.save_standing();
        Ok(next)
    }
}
