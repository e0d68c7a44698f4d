//! The `cfg` command.

use anyhow::{Result, bail};

use super::show::build_missing_function_error;
use super::{CommandStatus, args};
use crate::report::{self, Output};
use crate::session::Session;
use crate::session::document::Document;
use crate::session::graph::FlowGraph;
use crate::session::render::DisplayOptions;

pub fn print_graph(args: &args::CfgArgs, session: &Session, out: &mut Output) -> Result<CommandStatus> {
    let function = session.find_function(&args.function)?;
    let (pass, display) = (session.find_pass(function.unit(), &args.pass)?, DisplayOptions::default());
    if !function.is_in(pass) {
        return Err(build_missing_function_error(&function, pass));
    }
    let Some(graph) = FlowGraph::build(&function, pass, display) else {
        bail!(
            "{} has no GIMPLE or RTL for {}, so it has no control-flow graph\nName a pass such as cfg, optimized or expand.",
            args.pass,
            function.name()
        );
    };
    let inferred_count = graph.nodes.iter().filter(|node| node.is_inferred).count();
    if args.json {
        report::print_graph_json(out, &graph)?;
    } else if args.dot {
        report::print_graph_dot(out, &Document::from_flow_graph(&function, pass, graph, display), function.name())?;
    } else {
        report::print_graph_text(out, &Document::from_flow_graph(&function, pass, graph, display))?;
    }
    if inferred_count > 0 && !args.json {
        out.print_message(&format!(
            "blocks whose successors are inferred: {inferred_count}; the -blocks dump modifier records them"
        ));
    }
    Ok(CommandStatus::Success)
}
