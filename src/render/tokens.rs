//! Token counts, by the o200k encoding.

/// The first call loads the tables, which takes longer than a whole build. No text has more tokens than bytes, so
/// callers that only compare with a limit check that first.
pub fn count(text: &str) -> usize {
    bpe_openai::o200k_base().count(text)
}
