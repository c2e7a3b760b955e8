//! A text file of the user's that we edit a part of. Its encoding, BOM and line ends stay as they are.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::durable;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::text::not_text;

pub struct UserFile {
    pub path: PathBuf,
    /// With the file's own line ends. Empty if there is no file.
    pub text: String,
    bytes: Vec<u8>,
}

impl UserFile {
    pub fn read(path: PathBuf, shown: &str) -> Result<UserFile, Diagnostic> {
        let bytes = read_or_empty(&path)?;
        match UTF_8.decode(&bytes) {
            (text, _, malformed) if malformed || text.contains('\0') => Err(not_text(shown, &text)),
            (text, ..) => Ok(UserFile { path, text: text.into_owned(), bytes }),
        }
    }

    /// `text` with this file's line ends.
    pub fn with_line_ends(&self, text: &str) -> String {
        if self.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() }
    }

    /// The file's text with `addition` after it, on a line of its own.
    pub fn with_appended(&self, addition: &str) -> String {
        let gap = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        self.text.clone() + &self.with_line_ends(&[gap, addition].concat())
    }

    /// Writes new text, unless someone saved the file since it was read.
    pub fn save(&self, text: &str) -> Result<(), Diagnostic> {
        if text == self.text {
            return Ok(());
        }
        let (encoding, bom) = Encoding::for_bom(&self.bytes).unwrap_or((UTF_8, 0));
        let mut bytes = self.bytes[..bom].to_vec();
        match encoding {
            _ if encoding == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            _ if encoding == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            _ => bytes.extend_from_slice(text.as_bytes()),
        }
        if read_or_empty(&self.path)? != self.bytes {
            return Err(Diagnostic::io("write", &self.path, "something else just changed it").help("try again"));
        }
        durable::write(&self.path, &bytes)
    }
}

fn read_or_empty(path: &PathBuf) -> Result<Vec<u8>, Diagnostic> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Ok(metadata) if !metadata.is_file() => {
            Err(Diagnostic::new(Code::NotText, format!("`{}` is not a regular file", path.display())))
        }
        _ => fs::read(path).map_err(|error| Diagnostic::io("read", path, error)),
    }
}
