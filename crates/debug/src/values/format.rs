//! A value as bytes. `python/ados/pal/_packing.py` describes the format, and the two must agree.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take};

use serde::{Deserialize, Serialize};

const MAGIC: &[u8; 8] = b"adosval1";
const ALIGNMENT: usize = 64;

pub struct Value {
    pub header: Header,
    /// The bytes, the text, the JSON or the pickle.
    pub content: Take<File>,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub id: String,
    pub format: Format,
    /// Its type in Python, if a program wrote it.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    sizes: Vec<u64>,
    /// A pickle that is small and plain, once more as JSON.
    pub json: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Bytes,
    Text,
    Json,
    Pickle,
}

impl Value {
    pub(super) fn read(mut file: File) -> io::Result<Self> {
        let (mut magic, mut length) = ([0; 8], [0; 4]);
        file.read_exact(&mut magic)?;
        if magic != *MAGIC {
            return Err(io::Error::other("it was written by another version of ados"));
        }
        file.read_exact(&mut length)?;
        let mut json = Vec::new();
        (&file).take(u32::from_be_bytes(length).into()).read_to_end(&mut json)?;
        let header: Header = serde_json::from_slice(&json)?;
        let start = (magic.len() + length.len() + json.len()).next_multiple_of(ALIGNMENT);
        file.seek(SeekFrom::Start(start as u64))?;
        let content = file.take(header.sizes.first().copied().unwrap_or_default());
        Ok(Self { header, content })
    }
}

impl Header {
    pub fn size(&self) -> u64 {
        self.sizes.iter().sum()
    }
}

/// All that comes before the content.
pub(super) fn start(id: &str, format: Format, size: u64) -> Vec<u8> {
    let header = Header { id: id.into(), format, type_name: None, sizes: vec![size], json: None };
    let json = serde_json::to_vec(&header).expect("a header is plain data");
    let mut start = [&MAGIC[..], &(json.len() as u32).to_be_bytes(), &json].concat();
    start.resize(start.len().next_multiple_of(ALIGNMENT), 0);
    start
}
