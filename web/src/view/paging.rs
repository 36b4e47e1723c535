//! Lists that are shown a page at a time.

use maud::{Markup, html};
use mrs_client::proto::Page;

use super::format::number;
use super::link;

#[derive(Clone, Copy)]
pub struct Paging {
    /// From 1.
    number: u32,
    size: u32,
}

impl Paging {
    pub fn new(number: u32, size: u32) -> Self {
        Self { number: number.clamp(1, u32::MAX / size), size }
    }

    pub fn page(self) -> Page {
        Page { offset: (self.number - 1) * self.size, limit: self.size }
    }

    /// Nothing, if all is on one page.
    pub fn links(self, total: u32, page: &str, kept: &[(&str, &str)]) -> Markup {
        let (last, offset) = (total.div_ceil(self.size).max(1), self.page().offset);
        let to = |number: u32, label| {
            let is_elsewhere = (1..=last).contains(&number) && number != self.number;
            let address =
                is_elsewhere.then(|| link(page, &[kept, &[("page", &number.to_string())]].concat()));
            html! { a.button href=[address] { (label) } }
        };
        html! {
            @if last > 1 || self.number > 1 {
                nav.paging aria-label="Pages" {
                    span.muted {
                        @if offset < total {
                            (number(offset + 1)) "–" (number(total.min(offset + self.size)))
                        }
                        @else { "Past the end" }
                        " of " (number(total))
                    }
                    (to(1, "First")) (to(last.min(self.number - 1), "Previous"))
                    (to(self.number + 1, "Next")) (to(last, "Last"))
                }
            }
        }
    }
}
