//! Words that name a department or function, and so identify nobody.

use std::{collections::HashSet, sync::LazyLock};

use crate::confusable::to_word_skeletons;

/// Beside a brand, these make a name that brand's own voice.
const SERVICE_WORDS: &str = "account accounts admin administrator alert alerts bank banking billing care center centre \
    com customer delivery department desk drive email express finance help helpdesk hr id inc info it ltd mail member \
    no noreply notice notification notifications office online pay payment payments payroll prime refund reply \
    secure security service services shipping sign store support system tax team teams the update verification \
    web your order orders 365 \
    auth cloud confirmation docs document documents gift invoice invoices llc login mailbox membership official portal \
    quarantine renewal reward rewards server signin survey tracking verify voicemail wallet webmail winner www \
    atencion atendimento banco cliente clientes conta cuenta seguranca seguridad servicio soporte suporte \
    konto kundendienst kundenservice sicherheit versand assistance client compte livraison securite \
    klantenservice assistenza servizio clienti";

static SKELETONS: LazyLock<HashSet<String>> =
    LazyLock::new(|| to_word_skeletons(SERVICE_WORDS).into_iter().collect());

/// Whether `skeleton` is that of a service word.
pub(crate) fn is_service_word(skeleton: &str) -> bool {
    SKELETONS.contains(skeleton)
}

/// Whether `skeleton` names a department or system inside the reader's own organisation.
pub(crate) fn is_internal_role(skeleton: &str) -> bool {
    static ROLES: LazyLock<Vec<String>> = LazyLock::new(|| {
        to_word_skeletons(
            "administrator helpdesk hr it mailbox payroll quarantine server voicemail webmail",
        )
    });
    ROLES.iter().any(|role| role == skeleton)
}
