//! An HTTP error. Its id is in the answer and in the log, so that one leads to the other.

use axum::{
    Extension, Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use pitcrew_queue::is_outage;
use serde::Serialize;
use utoipa::ToSchema;

/// Why a request was not carried out.
pub struct Problem {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// The cause, which only the log shows.
    cause: Option<String>,
}

/// An error as a caller gets it. A layer finds it among the response's extensions.
#[derive(Clone, Serialize, ToSchema)]
pub struct ProblemBody {
    /// Always false.
    ok: bool,
    /// A code for programs, such as `not_found`.
    pub error: &'static str,
    /// The cause and the cure.
    pub message: String,
    /// The same as `message`.
    detail: String,
    /// The id that is also in the header `X-Error-Id`, and in the server's log.
    pub error_id: String,
    /// The cause that only the operator is told.
    #[serde(skip)]
    pub cause: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), cause: None }
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed_request", message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn bad_signature(message: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "invalid_signature", message)
    }

    pub fn database_away() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "database_unavailable",
            "the database is away; send this again later",
        )
    }

    pub fn of_database(error: sqlx::Error) -> Self {
        if is_outage(&error) { Self::database_away() } else { Self::internal() }.because(error.to_string())
    }

    pub fn internal() -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal_error",
            "look for this error's id in the server's log",
        )
    }

    pub fn because(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (id, Self { status, code, message, cause }) = (format!("{:016x}", rand::random::<u64>()), self);
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(error_id = id, status = status.as_u16(), code, detail = cause, "{message}");
        } else {
            tracing::warn!(error_id = id, status = status.as_u16(), code, detail = cause, "{message}");
        }
        let body = ProblemBody {
            ok: false,
            error: code,
            detail: message.clone(),
            message,
            error_id: id.clone(),
            cause,
        };
        (status, [("x-error-id", id)], Extension(body.clone()), Json(body)).into_response()
    }
}
