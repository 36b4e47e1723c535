//! A running job's progress: bars on a terminal, and a few plain lines anywhere else.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use mrs_client::Client;
use mrs_proto::counters::{Counters, TASK_GROUP};
use mrs_proto::text::{Elapsed, Size};
use mrs_proto::{JobStatus, TaskCounts};

use super::{message, one_line};
use crate::Result;

/// Whatever else writes to standard error goes through this, so that the bars stay below it.
pub static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A rate is the average over this long, which spans several heartbeats.
const RATE_WINDOW: Duration = Duration::from_secs(15);
const BAR_STEPS: u64 = 1000;
/// A log gets a line when a phase has come another fifth of the way, within these bounds.
const LINE_STEPS: f64 = 5.0;
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// Waits for the job to end, and shows how it gets on.
pub async fn follow(client: &Client, job: &str) -> Result<JobStatus> {
    let mut notes_shown = 0;
    let mut show_notes = |status: &JobStatus| {
        status.notes.iter().skip(notes_shown).for_each(|note| message(format_args!("note: {note}")));
        notes_shown = status.notes.len();
    };
    let (mut paces, mut bars, mut lines) = (<[Pace; 3]>::default(), Bars::default(), Lines::default());
    let report = |status: &JobStatus| {
        show_notes(status);
        let phases = phases(status, &mut paces, Instant::now());
        if SCREEN.is_hidden() {
            lines.next(&phases, hold_up(status), Instant::now()).into_iter().for_each(message);
        } else {
            bars.draw(&phases, hold_up(status).or_else(|| retries(status)));
        }
    };
    let status = client.wait(job, report).await?;
    show_notes(&status);
    Ok(status)
}

struct Phase {
    name: &'static str,
    /// From 0 to 1.
    share: f64,
    /// None for the shuffle, which has no tasks of its own.
    tasks: Option<TaskCounts>,
    /// The rate and the time left, while it moves.
    outlook: Option<String>,
}

impl Phase {
    fn percent(&self) -> u32 {
        (100.0 * self.share) as u32
    }

    fn counts(&self) -> String {
        self.tasks.map(|tasks| format!("{}/{}", tasks.done, tasks.total)).unwrap_or_default()
    }
}

fn phases(job: &JobStatus, paces: &mut [Pace; 3], now: Instant) -> Vec<Phase> {
    let (progress, reduces) = (job.progress.unwrap_or_default(), job.reduces.unwrap_or_default());
    let shuffled = Counters::from(&job.counters[..]).get(TASK_GROUP, "MAP_OUTPUT_MATERIALIZED_BYTES") as u64;
    let all = [
        ("maps", progress.maps, job.maps, progress.input_bytes),
        ("shuffle", progress.shuffle, None, shuffled),
        ("reduces", progress.reduces, Some(reduces), shuffled),
    ];
    let phase = |((name, share, tasks, bytes), pace): ((_, f64, Option<TaskCounts>, u64), &mut Pace)| {
        let outlook = pace.speed(share, now).filter(|_| share < 1.0).map(|speed| {
            let rate = match (bytes, tasks) {
                (0, Some(tasks)) => format!("{:.1} tasks", speed * f64::from(tasks.total)),
                _ => Size((speed * bytes as f64) as u64).to_string(),
            };
            format!("{rate}/s, {} left", Elapsed(((1.0 - share) / speed).ceil().min(1e9) as u64 * 1000))
        });
        Phase { name, share, tasks, outlook }
    };
    all.into_iter().zip(paces).take(if reduces.total > 0 { 3 } else { 1 }).map(phase).collect()
}

/// Why nothing runs, if nothing does.
fn hold_up(job: &JobStatus) -> Option<String> {
    let is_idle = [job.maps, job.reduces].iter().flatten().all(|tasks| tasks.running == 0);
    job.waiting.as_ref().filter(|_| is_idle).map(|waiting| format!("waiting: {}", one_line(&waiting.reason)))
}

fn retries(job: &JobStatus) -> Option<String> {
    super::job::failed_attempts(job).map(|count| format!("{count} failed so far"))
}

/// How far a phase had come at recent moments.
#[derive(Default)]
struct Pace(VecDeque<(Instant, f64)>);

impl Pace {
    /// In shares a second, if it has moved lately.
    fn speed(&mut self, share: f64, now: Instant) -> Option<f64> {
        // Neither the time before it began counts, nor work that has been lost.
        if share == 0.0 || self.0.back().is_some_and(|&(_, last)| last > share) {
            self.0.clear();
        }
        self.0.push_back((now, share));
        while self.0.get(1).is_some_and(|&(at, _)| now - at > RATE_WINDOW) {
            self.0.pop_front();
        }
        let &(since, then) = self.0.front()?;
        (share > then).then(|| (share - then) / (now - since).as_secs_f64())
    }
}

/// One for each phase, and a line for a remark. They vanish when dropped.
#[derive(Default)]
struct Bars(Vec<ProgressBar>);

impl Bars {
    fn draw(&mut self, phases: &[Phase], remark: Option<String>) {
        if self.0.is_empty() {
            let bars =
                phases.iter().map(|_| "{prefix:7} {wide_bar:.cyan/dim} {msg}").chain(["{wide_msg:.yellow}"]);
            self.0.extend(bars.map(|template| {
                let style =
                    ProgressStyle::with_template(template).expect("it is valid").progress_chars("━╸─");
                SCREEN.add(ProgressBar::new(BAR_STEPS).with_style(style))
            }));
        }
        let width =
            phases.iter().flat_map(|phase| phase.tasks).map(|tasks| 2 * tasks.total.to_string().len() + 1);
        let width = width.max().unwrap_or(0);
        for (bar, phase) in self.0.iter().zip(phases) {
            let outlook = phase.outlook.as_deref().unwrap_or_default();
            bar.update(|state| state.set_pos((phase.share * BAR_STEPS as f64) as u64));
            bar.set_prefix(phase.name);
            bar.set_message(format!("{:3}%  {:>width$}  {outlook:28}", phase.percent(), phase.counts()));
        }
        self.0.last().inspect(|line| line.set_message(remark.unwrap_or_default()));
        // The cursor was left at the edge, where the echo of a Ctrl-C would wrap and push a bar out of reach.
        let _ = std::io::stderr().write_all(b"\r");
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        for bar in &self.0 {
            bar.finish_and_clear();
            SCREEN.remove(bar);
        }
    }
}

/// When the last line was written, and the steps and hold-up that it told of.
#[derive(Default)]
struct Lines(Option<(Instant, u32, Option<String>)>);

impl Lines {
    fn next(&mut self, phases: &[Phase], hold_up: Option<String>, now: Instant) -> Option<String> {
        let steps = phases.iter().map(|phase| (phase.share * LINE_STEPS) as u32).sum();
        let is_due = self.0.as_ref().is_none_or(|(at, last_steps, last_hold_up)| {
            let has_news = steps != *last_steps || hold_up != *last_hold_up;
            now - *at >= if has_news { SHORTEST_PAUSE } else { LONGEST_PAUSE }
        });
        if !is_due {
            return None;
        }
        let describe = |phase: &Phase| {
            format!("{} {}% {}", phase.name, phase.percent(), phase.counts()).trim().to_owned()
        };
        let outlook = phases.iter().rev().find_map(|phase| phase.outlook.clone());
        let remark = hold_up.clone().or(outlook).map(|remark| format!("; {remark}")).unwrap_or_default();
        self.0 = Some((now, steps, hold_up));
        Some(phases.iter().map(describe).collect::<Vec<_>>().join(", ") + &remark)
    }
}

#[cfg(test)]
mod tests {
    use mrs_proto::Headway;

    use super::*;

    #[test]
    fn an_hour_of_steady_maps_is_a_few_lines_with_the_true_rate_and_time_left() {
        let (mut paces, mut lines, start) = (<[Pace; 3]>::default(), Lines::default(), Instant::now());
        let line_at = |second: u32| {
            let progress =
                Headway { maps: f64::from(second) / 4096.0, input_bytes: 4096 << 20, ..Headway::default() };
            let maps = TaskCounts { total: 4096, running: 1, done: second };
            let job = JobStatus { progress: Some(progress), maps: Some(maps), ..JobStatus::default() };
            let now = start + Duration::from_secs(second.into());
            lines.next(&phases(&job, &mut paces, now), None, now)
        };
        let printed: Vec<_> = (0..4096).filter_map(line_at).collect();
        assert_eq!(printed[..2], ["maps 0% 0/4096", "maps 14% 600/4096; 1 MiB/s, 58m 16s left"]);
        assert_eq!(printed.len(), 10);
    }
}
