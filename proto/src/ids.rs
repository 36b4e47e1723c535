//! Ids in Hadoop's form: `job_202701021530_0001`, `task_…_m_000000`, `attempt_…_m_000000_0`.

use std::fmt;
use std::str::FromStr;

/// Text that is not an id of the kind wanted.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{text:?} is not an id like {example}")]
pub struct BadId {
    text: String,
    example: &'static str,
}

/// A job. Ids sort in the order of submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId {
    /// Counts a cluster's jobs, across restarts.
    pub number: u32,
    /// When the JobTracker that accepted the job started, as the digits `yyyyMMddHHmm`.
    pub stamp: u64,
}

/// The three kinds of task, in the order that a job runs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TaskKind {
    /// Runs the job's code once before the maps, to sample keys.
    Plan,
    Map,
    Reduce,
}

/// One task of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId {
    pub job: JobId,
    pub kind: TaskKind,
    pub index: u32,
}

/// One try at a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    pub task: TaskId,
    /// The JobTracker's epoch times [`AttemptId::PER_EPOCH`], plus a count: never used twice.
    pub number: u32,
}

impl AttemptId {
    /// How many attempt numbers a task has in each run of the JobTracker.
    pub const PER_EPOCH: u32 = 1000;

    pub fn job(self) -> JobId {
        self.task.job
    }

    /// How many times the JobTracker had restarted when it launched this attempt.
    pub fn epoch(self) -> u32 {
        self.number / Self::PER_EPOCH
    }
}

impl TaskKind {
    pub const ALL: [TaskKind; 3] = [Self::Plan, Self::Map, Self::Reduce];

    fn letter(self) -> &'static str {
        match self {
            Self::Plan => "p",
            Self::Map => "m",
            Self::Reduce => "r",
        }
    }
}

impl JobId {
    fn write_fields(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "_{}_{:04}", self.stamp, self.number)
    }

    fn read_fields<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(Self { stamp: fields.next()?.parse().ok()?, number: fields.next()?.parse().ok()? })
    }
}

impl TaskId {
    fn write_fields(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.job.write_fields(f)?;
        write!(f, "_{}_{:06}", self.kind.letter(), self.index)
    }

    fn read_fields<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let job = JobId::read_fields(fields)?;
        let letter = fields.next()?;
        let kind = TaskKind::ALL.into_iter().find(|kind| kind.letter() == letter)?;
        Some(Self { job, kind, index: fields.next()?.parse().ok()? })
    }
}

impl AttemptId {
    fn write_fields(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task.write_fields(f)?;
        write!(f, "_{}", self.number)
    }

    fn read_fields<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(Self { task: TaskId::read_fields(fields)?, number: fields.next()?.parse().ok()? })
    }
}

macro_rules! text_form {
    ($id:ty, $prefix:literal, $example:literal) => {
        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($prefix)?;
                self.write_fields(f)
            }
        }

        impl FromStr for $id {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                let mut fields = text.split('_');
                let prefixed = fields.next() == Some($prefix);
                Self::read_fields(&mut fields)
                    .filter(|_| prefixed && fields.next().is_none())
                    .ok_or_else(|| BadId { text: text.to_owned(), example: $example })
            }
        }
    };
}

text_form!(JobId, "job", "job_202701021530_0001");
text_form!(TaskId, "task", "task_202701021530_0001_m_000000");
text_form!(AttemptId, "attempt", "attempt_202701021530_0001_m_000000_0");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_have_hadoops_form() {
        let attempt: AttemptId = "attempt_202701021530_0007_r_000012_2003".parse().unwrap();
        assert_eq!(attempt.to_string(), "attempt_202701021530_0007_r_000012_2003");
        assert_eq!(attempt.task.to_string(), "task_202701021530_0007_r_000012");
        assert_eq!(attempt.job().to_string(), "job_202701021530_0007");
        assert_eq!(attempt.epoch(), 2);
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "job", "job_1", "task_1_1", "job_1_1_", "job_1_x", "job_1_99999999999"] {
            assert!(text.parse::<JobId>().is_err(), "{text}");
        }
    }
}
