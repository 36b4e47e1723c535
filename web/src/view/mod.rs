//! What pages are built from. Text enters a page only through `maud`, which escapes it.

pub mod chart;
pub mod format;
pub mod layout;
pub mod paging;
pub mod widgets;

/// The address of a page, without the parameters that are empty.
pub fn link(page: &str, parameters: &[(&str, &str)]) -> String {
    let given: Vec<_> = parameters.iter().filter(|(_, value)| !value.is_empty()).collect();
    let query = serde_urlencoded::to_string(given).expect("pairs of text can be encoded");
    if query.is_empty() { page.into() } else { format!("{page}?{query}") }
}
