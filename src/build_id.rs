//! Cargo build script. Names this build after its sources, so that it never trusts another build's cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in ["src", "templates", "Cargo.toml", "Cargo.lock"].map(Path::new).into_iter().filter(|p| p.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        digest(path, &mut hasher)?;
    }
    println!("cargo::rustc-env=ROLEBOX_BUILD_ID={:016x}", hasher.finish());
    Ok(())
}

fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| digest(child, hasher))
}
