//! Searching the unfinished jobs and the history.

use std::sync::Arc;

use mrs_proto::{JobId, JobPage, JobSearch, JobStatus};
use tonic::Status;

use super::page_of;
use crate::scheduler::{JobLabels, Scheduler};
use crate::server::event_loop::Core;

/// About a millisecond of the scheduler's time.
const JOBS_PER_STEP: usize = 2048;

struct Filter {
    /// In lower case.
    words: Vec<String>,
    states: Vec<i32>,
}

impl Filter {
    fn admits(&self, id: JobId, JobLabels { state, names: [name, owner, queue] }: JobLabels<'_>) -> bool {
        let has_words = || {
            let text = format!("{id} {name} {owner} {queue}").to_lowercase();
            self.words.iter().all(|word| text.contains(word))
        };
        (self.states.is_empty() || self.states.contains(&state.into()))
            && (self.words.is_empty() || has_words())
    }
}

pub(super) async fn find(core: &Core, search: JobSearch) -> Result<JobPage, Status> {
    let [mut unfinished, mut finished] = core.ask(|scheduler| scheduler.job_ids()).await?;
    for ids in [&mut unfinished, &mut finished] {
        ids.sort_unstable_by(|a, b| b.cmp(a));
    }
    if !search.states.is_empty() && search.states().all(|state| !state.has_ended()) {
        finished.clear();
    }
    let mut ids = [unfinished, finished].concat();
    let words = search.text.split_whitespace().map(str::to_lowercase).collect();
    let filter = Filter { words, states: search.states };
    if !filter.words.is_empty() || !filter.states.is_empty() {
        ids = admitted(core, &ids, Arc::new(filter)).await?;
    }
    let matches = ids.len() as u32;
    let shown: Vec<_> = page_of(ids, search.page.unwrap_or_default()).collect();
    let statuses = core.ask(|scheduler| {
        let statuses = shown.into_iter().filter_map(|id| scheduler.job_status(id));
        statuses.map(|status| JobStatus { counters: Vec::new(), ..status }).collect()
    });
    Ok(JobPage { matches, jobs: statuses.await? })
}

async fn admitted(core: &Core, ids: &[JobId], filter: Arc<Filter>) -> Result<Vec<JobId>, Status> {
    let mut admitted = Vec::new();
    for step in ids.chunks(JOBS_PER_STEP) {
        let (mut step, filter) = (step.to_vec(), filter.clone());
        let sift = move |scheduler: &mut Scheduler| {
            step.retain(|&id| scheduler.job_labels(id).is_some_and(|labels| filter.admits(id, labels)));
            step
        };
        admitted.extend(core.ask(sift).await?);
    }
    Ok(admitted)
}
