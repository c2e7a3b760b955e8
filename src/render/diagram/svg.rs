//! A diagram as SVG, with no outside program.

use unicode_width::UnicodeWidthStr;

use super::layout::{Cell, Layout, Path, Size, lay_out};
use super::{Diagram, Shape};
use crate::render::xml::escape;

const MARGIN: f64 = 20.0;
const TITLE_HEIGHT: f64 = 34.0;
const LINE_HEIGHT: f64 = 15.0;
/// Text is monospaced, so that its width is known without the font.
const CHARACTER_WIDTH: f64 = 7.3;
const WRAP_COLUMNS: usize = 32;
const INK: &str = "#57606a";

impl Diagram {
    pub fn to_svg(&self) -> String {
        let node_lines: Vec<Vec<String>> = self
            .nodes
            .values()
            .map(|node| [node.label.clone()].into_iter().chain(node.details.iter().flat_map(|it| wrap(it))).collect())
            .collect();
        let labels: Vec<Vec<String>> = self.links().map(|(_, _, edge)| wrap(&edge.label)).collect();
        let sizes: Vec<Size> = node_lines.iter().map(|lines| size(lines, 24.0, 18.0)).collect();
        let edges: Vec<_> =
            self.links().zip(&labels).map(|((from, to, _), lines)| (from, to, size(lines, 10.0, 4.0))).collect();
        let layout = lay_out(&sizes, &edges);
        let width = layout.width.max(self.title.width() as f64 * 8.5) + 2.0 * MARGIN;
        let height = layout.height + TITLE_HEIGHT + 2.0 * MARGIN;
        let mut out = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="12">
<defs><marker id="arrow" viewBox="0 0 10 10" refX="10" refY="5" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L10 5L0 10z" fill="{INK}"/></marker></defs>
<rect width="100%" height="100%" fill="white"/>
<text x="{MARGIN}" y="{}" font-size="14" font-weight="bold">{}</text>
<g transform="translate({MARGIN} {})" text-anchor="middle">
"#,
            MARGIN + 10.0,
            escape(&self.title),
            MARGIN + TITLE_HEIGHT,
        );
        for ((path, ports), (_, _, edge)) in layout.paths.iter().zip(ports(&layout)).zip(self.links()) {
            let dashes = if edge.dashed { r#" stroke-dasharray="5 4""# } else { "" };
            let curve = curve(&layout, path, ports, !edge.label.is_empty());
            out += &format!(
                "<path d=\"{curve}\" fill=\"none\" stroke=\"{INK}\" stroke-width=\"1.2\"{dashes} marker-end=\"url(#arrow)\"/>\n"
            );
        }
        for (path, lines) in layout.paths.iter().zip(&labels).filter(|(_, lines)| !lines.is_empty()) {
            out += &boxed(&layout.cells[path.label], lines, r#"fill="white""#, false);
        }
        for ((node, lines), cell) in self.nodes.values().zip(&node_lines).zip(&layout.cells) {
            let style = match node.kind {
                Shape::Function => r##"rx="6" fill="#ddf4ff" stroke="#0969da""##,
                Shape::Artifact => r##"fill="#fff8c5" stroke="#9a6700""##,
                Shape::Agent => r##"rx="6" fill="#dafbe1" stroke="#1a7f37""##,
                Shape::Terminal => r##"rx="16" fill="#eaeef2" stroke="#57606a""##,
            };
            out += &boxed(cell, lines, style, true);
        }
        out + "</g>\n</svg>\n"
    }
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.width() + word.width() < WRAP_COLUMNS => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn size(lines: &[String], side_padding: f64, top_padding: f64) -> Size {
    let columns = lines.iter().map(|line| line.width()).max().unwrap_or(0);
    (columns as f64 * CHARACTER_WIDTH + side_padding, lines.len() as f64 * LINE_HEIGHT + top_padding)
}

fn boxed(cell: &Cell, lines: &[String], style: &str, has_heading: bool) -> String {
    let Cell { x, y, width, height, .. } = *cell;
    let mut out = format!(
        "<rect x=\"{:.1}\" y=\"{:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" {style}/>\n",
        x - width / 2.0,
        y - height / 2.0
    );
    for (nth, line) in lines.iter().enumerate() {
        let baseline = y + (nth as f64 - (lines.len() as f64 - 1.0) / 2.0) * LINE_HEIGHT + 4.0;
        let style = if has_heading && nth == 0 { r#"font-weight="bold""# } else { r##"fill="#424a53""## };
        out += &format!("<text x=\"{x:.1}\" y=\"{baseline:.1}\" {style}>{}</text>\n", escape(line));
    }
    out
}

/// The height at which each path meets its first and last node. Paths on one side of a node are spread out in order.
fn ports(layout: &Layout) -> Vec<[f64; 2]> {
    let mut sides = std::collections::BTreeMap::<(usize, bool), Vec<(f64, usize, usize)>>::new();
    for (nth, Path { cells, .. }) in layout.paths.iter().enumerate() {
        for (end, (node, next)) in
            [(cells[0], cells[1]), (cells[cells.len() - 1], cells[cells.len() - 2])].into_iter().enumerate()
        {
            sides.entry((node, layout.cells[next].x > layout.cells[node].x)).or_default().push((
                layout.cells[next].y,
                nth,
                end,
            ));
        }
    }
    let mut ports = vec![[0.0; 2]; layout.paths.len()];
    for ((node, _), mut meeting) in sides {
        meeting.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (cell, gaps) = (layout.cells[node], meeting.len() as f64 - 1.0);
        let spacing = ((cell.height - 14.0) / gaps.max(1.0)).min(12.0);
        meeting
            .iter()
            .enumerate()
            .for_each(|(place, &(_, nth, end))| ports[nth][end] = cell.y + (place as f64 - gaps / 2.0) * spacing);
    }
    ports
}

/// Straight through each column, and curved between columns.
fn curve(layout: &Layout, path: &Path, [first, last]: [f64; 2], has_label: bool) -> String {
    let cells: Vec<&Cell> = path.cells.iter().map(|&index| &layout.cells[index]).collect();
    let (start, end) = (cells[0], cells[cells.len() - 1]);
    let mut points = vec![(start.x + start.width / 2.0, first), (start.x + start.lane / 2.0, first)];
    if path.cells.first() == path.cells.last() {
        points.extend([
            (cells[1].x, cells[1].y - 4.0),
            (cells[1].x, cells[1].y + 4.0),
            (end.x + end.lane / 2.0, last),
            (end.x + end.width / 2.0, last),
        ]);
    } else {
        let passed = if has_label || cells.len() > 3 { &cells[1..cells.len() - 1] } else { &[] };
        points.extend(
            passed.iter().flat_map(|cell| [(cell.x - cell.lane / 2.0, cell.y), (cell.x + cell.lane / 2.0, cell.y)]),
        );
        points.extend([(end.x - end.lane / 2.0, last), (end.x - end.width / 2.0, last)]);
    }
    if path.is_reversed {
        points.reverse();
    }
    points.dedup();
    let segment = |pair: &[(f64, f64)]| {
        let ([(x0, y0), (x1, y1)], middle) = ([pair[0], pair[1]], (pair[0].0 + pair[1].0) / 2.0);
        if y0 == y1 {
            format!(" H{x1:.1}")
        } else {
            format!(" C{:.1} {y0:.1} {:.1} {y1:.1} {x1:.1} {y1:.1}", middle, (middle + x0) / 2.0)
        }
    };
    format!("M{:.1} {:.1}", points[0].0, points[0].1) + &points.windows(2).map(segment).collect::<String>()
}
