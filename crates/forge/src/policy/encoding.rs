//! Turns the bytes of a policy file, as any editor saves them, into text with `\n` line ends.

use super::Problem;

const SAVE_AS_UTF8: &str = "Save it as plain UTF-8 text.";

pub(super) fn decode(bytes: &[u8], max_bytes: usize) -> Result<String, Problem> {
    if bytes.len() > max_bytes {
        let cause = format!("the file is larger than the limit of {max_bytes} bytes");
        return Err(Problem::new(None, cause, "Shorten it: long commands can move into a script."));
    }
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => utf8(rest)?,
    };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.find('\0') {
        Some(at) => {
            Err(Problem::new(line_at(text.as_bytes(), at), "the file holds a NUL byte", SAVE_AS_UTF8))
        }
        None => Ok(text),
    }
}

fn utf8(bytes: &[u8]) -> Result<String, Problem> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        Problem::new(line_at(bytes, error.valid_up_to()), "the file is not valid UTF-8", SAVE_AS_UTF8)
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, odd_byte) = bytes.as_chunks();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
        Ok(text) if odd_byte.is_empty() => Ok(text),
        _ => Err(Problem::new(None, "the file starts as UTF-16 but is not valid UTF-16", SAVE_AS_UTF8)),
    }
}

fn line_at(bytes: &[u8], offset: usize) -> u64 {
    1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count() as u64
}
