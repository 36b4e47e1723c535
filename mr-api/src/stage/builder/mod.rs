//! The steps from [`Stage::read`](crate::Stage::read) to a whole stage.
//!
//! ```text
//! Reading --map--> Mapped --combine, partition, …--> Shuffled --reduce--> Stage
//!                     \--join--> Joined --inner, outer--> Stage
//! ```

mod joined;
mod mapped;
mod reading;
mod shuffled;

pub use joined::Joined;
pub use mapped::Mapped;
pub use reading::Reading;
pub use shuffled::Shuffled;

/// Stops the build if `function` captures anything.
fn captures_nothing<F>(function: F) -> F {
    const {
        assert!(
            size_of::<F>() == 0,
            "a stage's functions run in other processes, so they cannot capture variables; pass values as settings"
        );
    }
    function
}
