//! Reading a file's bytes as text from which the same bytes can be written again.

use encoding_rs::WINDOWS_1252;

pub const BOM: char = '\u{feff}';

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16 {
        is_big_endian: bool,
    },
    Windows1252,
    /// Any other bytes. They are read as Windows-1252, which has a character for each.
    Unknown,
}

impl Encoding {
    /// Finds the encoding of a file, and returns it with the text, which includes any byte order mark.
    pub fn decode(bytes: &[u8]) -> (Self, String) {
        let is_big_endian = match bytes {
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(false),
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(true),
            _ => None,
        };
        if let (Some(is_big_endian), (pairs, [])) = (is_big_endian, bytes.as_chunks()) {
            let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
            if let Ok(text) = char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
                return (Self::Utf16 { is_big_endian }, text);
            }
        }
        match str::from_utf8(bytes) {
            Ok(text) => (Self::Utf8, text.to_owned()),
            Err(_) => {
                let encoding = if looks_western(bytes) { Self::Windows1252 } else { Self::Unknown };
                (encoding, WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned())
            }
        }
    }

    /// Returns the text's bytes, or `None` if the encoding lacks one of its characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Utf16 { is_big_endian } => {
                let pair = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(text.encode_utf16().flat_map(pair).collect())
            }
            Self::Windows1252 | Self::Unknown => {
                let (bytes, _, lacks_a_character) = WINDOWS_1252.encode(text);
                (!lacks_a_character).then(|| bytes.into_owned())
            }
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf16 { .. } => "UTF-16",
            Self::Windows1252 => "Windows-1252",
            Self::Unknown => "an unknown encoding",
        }
    }
}

/// Whether the bytes beyond ASCII stand alone or in pairs, as accented letters do, and none of them is UTF-8
/// or begins a common character of Shift JIS.
fn looks_western(bytes: &[u8]) -> bool {
    bytes.split(u8::is_ascii).all(|run| run.len() <= 2)
        && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
        && !bytes.iter().any(|byte| matches!(byte, 0x81..=0x83 | 0x8d | 0x8f | 0x90 | 0x9d))
}
