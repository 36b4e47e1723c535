//! What it costs to run a map outside the racks that hold most of its bytes.
//!
//! On shared storage a split is spread over racks. When one rack has more maps than slots, some must run
//! elsewhere, and it should be those that lose least by it.

use std::collections::BTreeSet;

use mrs_proto::Split;

use crate::scheduler::HashMap;
use crate::scheduler::places::{Level, PlaceId};

/// How much more of a split is read across racks than from its best rack, in thousandths of what that holds.
pub(super) type Loss = u16;
const ALL_LOST: Loss = 1000;

/// The racks with some of the split's bytes but not the most, best first.
fn detours(split: &Split) -> impl Iterator<Item = (PlaceId, Loss)> {
    let lesser = split.racks.iter().zip(&split.rack_bytes).skip(split.best_racks as usize);
    lesser.filter_map(|(rack, &bytes)| {
        let lost_share = 1.0 - bytes as f64 / split.rack_bytes[0] as f64;
        Some((PlaceId::new(Level::Rack, rack)?, (lost_share * f64::from(ALL_LOST)) as Loss))
    })
}

/// The least that the split loses by leaving its best racks.
pub(super) fn least_loss(split: &Split) -> Loss {
    detours(split).next().map_or(ALL_LOST, |(_, loss)| loss)
}

/// For each rack, the pending maps that have a lesser part of their bytes there.
#[derive(Default, PartialEq)]
pub(super) struct Detours(HashMap<PlaceId, BTreeSet<(Loss, u32)>>);

impl Detours {
    pub fn of(splits: &[Split], pending: &[bool]) -> Self {
        let mut detours = Self::default();
        for (map, split) in (0..).zip(splits).filter(|&(map, _)| pending[map as usize]) {
            detours.set_pending(map, split, true);
        }
        detours
    }

    pub fn set_pending(&mut self, map: u32, split: &Split, is_pending: bool) {
        for (rack, loss) in detours(split) {
            let maps = self.0.entry(rack).or_default();
            if is_pending {
                maps.insert((loss, map));
            } else {
                maps.remove(&(loss, map));
            }
            if maps.is_empty() {
                self.0.remove(&rack);
            }
        }
    }

    /// Cheapest first.
    pub fn maps_at(&self, rack: PlaceId) -> impl Iterator<Item = u32> {
        self.0.get(&rack).into_iter().flatten().map(|&(_, map)| map)
    }
}
