//! Measuring what a terminal or a CI runner puts around a program's words: escape codes and timestamps.

/// The most bytes that anything here looks ahead.
pub const LOOKAHEAD: usize = 2048;

/// The bytes before the first that may be, or may begin, a control code. It tests eight at a time.
pub fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    let (words, rest) = bytes.as_chunks();
    for (n, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let flags = below(word, 0x20) | equal(b'^') | equal(0x7f) | equal(0xc2);
        if flags != 0 {
            return n * 8 + flags.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| !matches!(byte, 0..0x20 | b'^' | 0x7f | 0xc2)).count()
}

/// The length of the control code that `bytes` begin with, or 0. Some logs spell the escape byte `^[`.
pub fn control_len(bytes: &[u8]) -> usize {
    let bytes = &bytes[..bytes.len().min(LOOKAHEAD)];
    let ending = |rest: &[u8], inner: fn(&u8) -> bool, last: fn(&u8) -> bool| {
        let len = rest.iter().take_while(|byte| inner(byte)).count();
        rest.get(len).is_some_and(last).then_some(bytes.len() - rest.len() + len + 1)
    };
    match bytes {
        [0x1b, b'[', rest @ ..] => {
            ending(rest, |byte| matches!(byte, b' '..=b'?'), |byte| matches!(byte, b'@'..=b'~')).unwrap_or(1)
        }
        [b'^', b'[', b'[', rest @ ..] => ending(
            rest,
            |byte| matches!(byte, b'0'..=b'9' | b';' | b'?'),
            |byte| b"mKABCDGHJhl".contains(byte),
        )
        .unwrap_or(0),
        // A window title or a link, up to a bell or to the next escape.
        [0x1b, b']', rest @ ..] => {
            match ending(rest, |byte| *byte >= b' ', |byte| matches!(byte, 0x07 | 0x1b)) {
                Some(len) => len - 1,
                None => 1,
            }
        }
        [0x1b, b'(' | b')', b'0'..=b'Z', ..] => 3,
        [0x1b, b'\\' | b'7' | b'8' | b'=' | b'>' | b'M', ..] | [0xc2, 0x80..=0x9f, ..] => 2,
        [0..=0x08 | 0x0a..=0x1f | 0x7f, ..] => 1,
        _ => 0,
    }
}

/// Whether the bytes begin as `form` does, in which a 0 stands for any digit.
fn begins_like<const N: usize>(bytes: &[u8], form: &[u8; N]) -> bool {
    let fits = |(byte, form): (&u8, &u8)| (byte == form) | (*form == b'0') & byte.is_ascii_digit();
    bytes
        .first_chunk::<N>()
        .is_some_and(|head| head.iter().zip(form).fold(true, |all, pair| all & fits(pair)))
}

/// The length of the runner's timestamp at the start of a line, and whether the line continues the one before.
pub fn runner_stamp(line: &[u8]) -> (usize, bool) {
    let bare = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let fraction = match bare.get(19..) {
        Some(rest) if bare[10] == b'T' && begins_like(bare, b"0000-00-00T00:00") => rest,
        _ => return (line.len() - bare.len(), false),
    };
    let digits = fraction.iter().take(10).take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    let (rest, continues) = match &fraction[digits..] {
        // GitLab adds the stream's number and kind.
        [
            b'Z',
            b' ',
            b'0'..=b'9',
            b'0'..=b'9' | b'a'..=b'f',
            b'O' | b'E',
            joint @ (b' ' | b'+'),
            rest @ ..,
        ] => (rest, *joint == b'+'),
        [b'Z', b' ', rest @ ..] | [b'Z', rest @ ..] => (rest, false),
        _ => (bare, false),
    };
    (line.len() - rest.len(), continues)
}

/// The length of a build tool's own timestamp at the start of a line.
pub fn clock_len(line: &[u8]) -> usize {
    if line.first() == Some(&b'[') && begins_like(line, b"[00:00:00] ") { 11 } else { 0 }
}
