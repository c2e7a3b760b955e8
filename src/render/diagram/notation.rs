//! A diagram as plain text, Mermaid and DOT.

use super::{Diagram, Node, Shape};

impl Diagram {
    pub fn to_text(&self) -> String {
        let name = |node: &Node| match node.kind {
            Shape::Artifact => format!("[{}]", node.label),
            Shape::Terminal => format!("({})", node.label),
            _ => node.label.clone(),
        };
        let mut blocks: Vec<String> = self
            .nodes
            .values()
            .map(|node| node.details.iter().fold(name(node), |text, it| text + "\n    " + it))
            .collect();
        for (from, to, edge) in self.links() {
            let arrow = if edge.dashed { "..>" } else { "-->" };
            blocks[from] += format!("\n    {arrow} {}  {}", name(&self.nodes[to]), edge.label).trim_end();
        }
        format!("{}\n\n{}\n", self.title, blocks.join("\n"))
    }

    pub fn to_mermaid(&self) -> String {
        let escape = |text: &str| {
            let plain = |c: char| !c.is_ascii() || c.is_alphanumeric() || " -_,.()".contains(c);
            text.chars().map(|c| if plain(c) { c.to_string() } else { format!("#{};", c as u32) }).collect::<String>()
        };
        let mut out = "flowchart LR\n".to_owned();
        for (index, node) in self.nodes.values().enumerate() {
            let (open, close) = [("[", "]"), ("[/", "/]"), ("[", "]"), ("([", "])")][node.kind as usize];
            out += &format!("  n{index}{open}\"{}\"{close}\n", lines(node, escape).join("<br>"));
        }
        for (from, to, edge) in self.links() {
            let label = if edge.label.is_empty() { String::new() } else { format!("|\"{}\"|", escape(&edge.label)) };
            out += &format!("  n{from} {}{label} n{to}\n", if edge.dashed { "-.->" } else { "-->" });
        }
        out
    }

    pub fn to_dot(&self) -> String {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut out = format!("digraph \"{}\" {{\n  rankdir=LR;\n", escape(&self.title));
        for (index, node) in self.nodes.values().enumerate() {
            let shape = ["box", "note", "box", "oval"][node.kind as usize];
            out += &format!("  n{index} [shape={shape}, label=\"{}\"];\n", lines(node, escape).join("\\n"));
        }
        for (from, to, edge) in self.links() {
            out += &format!(
                "  n{from} -> n{to} [label=\"{}\"{}];\n",
                escape(&edge.label),
                if edge.dashed { ", style=dashed" } else { "" }
            );
        }
        out + "}\n"
    }
}

fn lines(node: &Node, escape: impl Fn(&str) -> String) -> Vec<String> {
    std::iter::once(&node.label).chain(&node.details).map(|line| escape(line)).collect()
}
