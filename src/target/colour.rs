//! Colours as one client names them and another numbers them.

pub type Rgb = [u8; 3];

/// The first eight are Claude Code's.
const NAMED: [(&str, Rgb); 15] = [
    ("red", [255, 0, 0]),
    ("orange", [255, 165, 0]),
    ("yellow", [255, 255, 0]),
    ("green", [0, 128, 0]),
    ("cyan", [0, 255, 255]),
    ("blue", [0, 0, 255]),
    ("purple", [128, 0, 128]),
    ("pink", [255, 192, 203]),
    ("magenta", [255, 0, 255]),
    ("teal", [0, 128, 128]),
    ("brown", [165, 42, 42]),
    ("gray", [128, 128, 128]),
    ("grey", [128, 128, 128]),
    ("black", [0, 0, 0]),
    ("white", [255, 255, 255]),
];

/// A name, `#rgb` or `#rrggbb`.
pub fn parse(text: &str) -> Option<Rgb> {
    let digits: Option<Vec<u8>> = text.trim_start_matches('#').chars().map(|c| Some(c.to_digit(16)? as u8)).collect();
    match digits.as_deref() {
        Some(&[r, g, b]) => Some([r, g, b].map(|digit| digit * 17)),
        Some(&[r, r2, g, g2, b, b2]) => Some([r * 16 + r2, g * 16 + g2, b * 16 + b2]),
        _ => NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, rgb)| *rgb),
    }
}

pub fn hex([r, g, b]: Rgb) -> String {
    format!("#{r:02x}{g:02x}{b:02x}")
}

/// The one of Claude Code's colours with the nearest hue.
pub fn nearest_name(rgb: Rgb) -> &'static str {
    let hue = |rgb: Rgb| {
        let [r, g, b] = rgb.map(f64::from);
        (3f64.sqrt() * (g - b)).atan2(2.0 * r - g - b)
    };
    let closeness = |other: Rgb| (hue(rgb) - hue(other)).cos();
    NAMED[..8].iter().max_by(|a, b| closeness(a.1).total_cmp(&closeness(b.1))).map_or("blue", |(name, _)| name)
}
