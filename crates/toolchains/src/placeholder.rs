//! Replaces the path at which a package was built with the one at which it will run.

use memchr::memmem;

pub(crate) fn replace_in_text(content: &[u8], placeholder: &[u8], prefix: &[u8]) -> Vec<u8> {
    let (mut replaced, mut done) = (Vec::with_capacity(content.len()), 0);
    for start in memmem::find_iter(content, placeholder) {
        replaced.extend_from_slice(&content[done..start]);
        replaced.extend_from_slice(prefix);
        done = start + placeholder.len();
    }
    replaced.extend_from_slice(&content[done..]);
    replaced
}

/// Replaces it in each C string and fills that up with zeros, so that nothing else moves.
/// A longer prefix cannot fit.
pub(crate) fn replace_in_binary(mut content: Vec<u8>, placeholder: &[u8], prefix: &[u8]) -> Option<Vec<u8>> {
    if prefix.len() > placeholder.len() {
        return None;
    }
    let mut done = 0;
    while let Some(offset) = memmem::find(&content[done..], placeholder) {
        let start = done + offset;
        let after = start + placeholder.len();
        done = memchr::memchr(0, &content[after..]).map_or(content.len(), |length| after + length);
        let mut string = replace_in_text(&content[start..done], placeholder, prefix);
        string.resize(done - start, 0);
        content[start..done].copy_from_slice(&string);
    }
    Some(content)
}
