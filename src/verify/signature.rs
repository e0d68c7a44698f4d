//! The parameters and the result of the function with which a run starts.

use std::sync::OnceLock;

use super::machine::Stop;
use super::snapshot::{Phase, Pipeline, get_own_body};
use crate::database::Function;
use crate::lir::ArgumentClass;
use crate::lir::gimple::{Scalar, find_signature};
use crate::lir::rtl::RecordedLocations;
use crate::types::Type;

pub struct EntrySignature {
    pub function: Function,
    /// As GIMPLE prints it. `None` if no dump does.
    pub text: Option<String>,
    pub parameters: Vec<Parameter>,
    pub result_type: Type,
    /// `None` for `void`.
    pub result: Result<Option<Scalar>, Stop>,
    rtl_locations: OnceLock<Option<RecordedLocations>>,
}

pub struct Parameter {
    pub name: String,
    pub ty: Type,
    /// `None` if the type is unknown or not a scalar.
    pub scalar: Option<Scalar>,
}

impl EntrySignature {
    pub fn read(function: &Function, pipeline: &Pipeline) -> EntrySignature {
        let passes = pipeline.iter_passes().filter(|&pass| pipeline.get_phase(pass) != Some(Phase::Rtl));
        let mut bodies = passes.filter_map(|pass| get_own_body(function, pass));
        let unknown = EntrySignature {
            function: function.clone(),
            text: None,
            parameters: Vec::new(),
            result_type: Type::VOID,
            result: Err(Stop::unsupported("a function whose parameters no GIMPLE dump declares (add -fdump-tree-all)")),
            rtl_locations: OnceLock::new(),
        };
        let Some((signature, body)) = bodies.find_map(|body| Some((find_signature(&body)?, body))) else {
            return unknown;
        };
        let classify = |ty: &Type| Scalar::from_type(ty, body.program().target());
        let parameters = signature.parameters.into_iter().map(|(name, ty)| Parameter {
            name: name.into(),
            scalar: classify(&ty),
            ty,
        });
        let result = match classify(&signature.result) {
            None if !signature.result.is_void() => {
                Err(Stop::unsupported(format!("a result of type `{}`", signature.result)))
            }
            scalar => Ok(scalar),
        };
        let text = Some(body.dump().get_plain_text(0).into_owned());
        EntrySignature { text, parameters: parameters.collect(), result_type: signature.result, result, ..unknown }
    }

    /// Fails unless the result and every parameter is a scalar.
    pub fn require_scalars(&self) -> Result<(), Stop> {
        match self.parameters.iter().find(|parameter| parameter.scalar.is_none()) {
            Some(Parameter { ty, .. }) => Err(Stop::unsupported(format_args!("a parameter of type `{ty}`"))),
            None => self.result.clone().map(drop),
        }
    }

    /// Iterates over the classes and widths of the parameters that are scalars.
    pub fn iter_parameter_types(&self) -> impl Iterator<Item = (ArgumentClass, u32)> {
        self.parameters.iter().filter_map(|parameter| parameter.scalar).map(|it| (it.to_argument_class(), it.width()))
    }

    /// The class and the width of the result, if it is a scalar.
    pub fn get_result_type(&self) -> Option<(ArgumentClass, u32)> {
        self.result.as_ref().ok()?.map(|scalar| (scalar.to_argument_class(), scalar.width()))
    }

    pub fn get_rtl_locations(&self) -> Option<&RecordedLocations> {
        let read_locations = || {
            let names: Vec<String> = self.parameters.iter().map(|parameter| parameter.name.clone()).collect();
            RecordedLocations::read(&self.function, &names)
        };
        self.rtl_locations.get_or_init(read_locations).as_ref()
    }
}
