//! The phrases of each request, in lower case and without accents.

/// What a phrase asks of the reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Request {
    Pressure,
    Credentials,
    Payment,
    GiftCards,
    BankChange,
    ScanCode,
}

/// Matches where a phrase of `second` follows a phrase of `first` in one sentence. Phrases are
/// separated by `|`. If `first` is empty, a phrase of `second` is enough.
pub(super) struct Pattern {
    pub request: Request,
    pub first: &'static str,
    pub second: &'static str,
}

pub(super) const PATTERNS: &[Pattern] = &[
    Pattern {
        request: Request::Pressure,
        first: "",
        second: "act now|act immediately|immediate action|urgent action|action required|final notice|final warning|\
            last warning|final reminder|urgently|this is urgent|urgent:|urgent request|urgent reply|urgent response|\
            within 12 hours|within 24 hours|within 48 hours|within 72 hours|failure to do so|failure to comply|\
            respond immediately|reply immediately|\
            legal action will|expires today|expire today|keep this confidential|keep this between us",
    },
    Pattern {
        request: Request::Pressure,
        first: "your account|your mailbox|your email|your e-mail|your access|your password|your card|to avoid",
        second: "suspended|suspension|deactivated|deactivation|disabled|terminated|termination|locked|blocked|closed|\
            closure|restricted|limited|will expire|has expired|expires|shut down|permanently deleted",
    },
    Pattern {
        request: Request::Credentials,
        first: "verify|validate|revalidate|confirm|reconfirm|reactivate|unlock|restore",
        second: "your account|your mailbox|your identity|your password|your login|your credentials|your email account|\
            your e-mail account|your online banking|your wallet|your information|your details",
    },
    Pattern {
        request: Request::Credentials,
        first: "enter|provide|send|submit|reply with|give|share|update|keep|sign in with|log in with|login with",
        second: "your password|current password|same password|your username|your user name|your credentials|\
            your login|your pin|your passcode|verification code|one-time code|recovery phrase|seed phrase|\
            social security number|your account information|your account details",
    },
    Pattern {
        request: Request::Payment,
        first: "update|confirm|verify|provide|send|enter|submit|change|changed|updated|new",
        second: "bank details|banking details|bank account details|bank account number|your bank account|\
            payment details|payment information|payment method|billing information|billing details|card details|\
            card number|direct deposit|wiring instructions|wire instructions",
    },
    Pattern {
        request: Request::Payment,
        first: "bank details|banking details|bank account|payment details",
        second: "have changed|has changed|have been changed|have been updated",
    },
    Pattern {
        request: Request::Payment,
        first: "pay|settle|send|transfer|wire",
        second: "the attached invoice|this invoice|overdue|outstanding balance|outstanding invoice|delivery fee|\
            redelivery fee|customs fee|shipping fee|processing fee|small fee|bitcoin|btc|western union|moneygram|\
            the following account|this account|the account below",
    },
    Pattern {
        request: Request::Payment,
        first: "please|need|kindly|urgent|make|process|arrange",
        second: "wire transfer|bank transfer|a payment today|the payment today|wire the|transfer the funds",
    },
    Pattern {
        request: Request::GiftCards,
        first: "buy|purchase|purchasing|pick up|need|get me|get some|grab|send me|pay with|pay in|scratch",
        second: "gift card|gift cards|giftcard|giftcards|itunes card|itunes cards|steam card|steam cards|\
            google play card|google play cards|gift voucher|gift vouchers",
    },
    Pattern {
        request: Request::GiftCards,
        first: "gift card|gift cards|scratch",
        second: "send me the code|send me the codes|send the codes|send me a photo|send me a picture",
    },
    Pattern {
        request: Request::BankChange,
        first: "new|updated|revised|amended|change|changed|changing|change of|change to|change in|update our|\
            update my|amend|updating our|updating my|switch|different|alternative|alternate|subsidiary",
        second: "bank details|banking details|bank account|bank accounts|banking information|bank information|\
            bank info|banking info|remittance details|remittance information|remittance address|remit-to|\
            wiring instructions|wire instructions|wire details|payment instructions|ach details|ach information|\
            ach instructions|iban|routing number|sort code|beneficiary details|direct deposit|dd info|\
            dd information|payroll details|payroll information|payroll account|salary account|\
            deposit information|deposit details|deposit account|paycheck account",
    },
    Pattern {
        request: Request::BankChange,
        first: "bank details|banking details|bank account|bank accounts|banking information|bank information|\
            bank info|banking info|remittance details|remittance information|remittance address|remit-to|\
            wiring instructions|wire instructions|wire details|payment instructions|ach details|ach information|\
            ach instructions|iban|routing number|sort code|beneficiary details|our account details|\
            our payment details|our bank|my bank|direct deposit",
        second: "have changed|has changed|have been changed|has been changed|have been updated|\
            has been updated|are changing|is changing|will change|have recently changed|has recently changed|\
            changed|no longer valid|no longer in use|no longer active|under audit|being audited|change|\
            update request",
    },
    Pattern {
        request: Request::BankChange,
        first: "",
        second: "moved banks|moved bank|changed banks|changed bank|switched banks|switched bank|\
            changing banks|switching banks|moving banks|changed our bank|changed my bank|switched our bank|\
            switched my bank|moved our banking|our new bank|my new bank|moved to a new bank|\
            moved to a different bank|moved to another bank|nueva cuenta bancaria|nuevos datos bancarios|\
            cambio de cuenta bancaria|cambio de datos bancarios|neue bankverbindung|neuen bankverbindung|\
            geanderte bankverbindung|bankverbindung hat sich geandert|anderung unserer bankverbindung|\
            nouveau rib|nouvelles coordonnees bancaires|changement de rib|changement de coordonnees bancaires|\
            novos dados bancarios|nova conta bancaria|nieuw rekeningnummer|nuovo iban|nuove coordinate bancarie",
    },
    Pattern {
        request: Request::BankChange,
        first: "pay|payment|payments|remit|remittance|remittances|funds|salary|wages|paycheck|paycheque|\
            invoices|deposited|paid",
        second: "to a new account|to the new account|to our new account|to my new account|to this new account|\
            into a new account|into the new account|into our new account|into my new account|\
            to a different account|into a different account|to another bank|to our other account",
    },
    Pattern {
        request: Request::ScanCode,
        first: "scan|scanning|escanee|escanea|escaneie|scannez|scannen",
        second: "qr|qrcode|barcode|the code|this code|code below|el codigo|o codigo|le code",
    },
    Pattern {
        request: Request::Credentials,
        first: "verifique|verifica|verificar|confirme|confirmar|valide|validar|actualice|actualizar|atualize|\
            atualizar|regularize|reactive|desbloquee|desbloqueie|verifiez|verifier|confirmez|confirmer|reactivez|\
            bestatigen sie|verifizieren sie|aktualisieren sie|verifieer|bevestig|conferma|aggiorna",
        second: "su cuenta|tu cuenta|sus datos|tus datos|su identidad|su contrasena|sua conta|seus dados|\
            seu cadastro|sua senha|votre compte|votre identite|vos informations|ihr konto|ihre daten|\
            ihre identitat|uw account|uw gegevens|il tuo account|i tuoi dati",
    },
    Pattern {
        request: Request::Pressure,
        first: "su cuenta|tu cuenta|su contrasena|su buzon|sua conta|seu cartao|seu acesso|sua senha|\
            votre compte|votre acces|ihr konto|ihr zugang|ihre karte|uw account|uw rekening|il tuo account|\
            il tuo conto",
        second: "suspendida|bloqueada|bloqueado|desactivada|caduca|suspensa|suspenso|suspendu|bloque|\
            desactive|gesperrt|deaktiviert|eingeschrankt|geblokkeerd|opgeschort|sospeso|bloccato",
    },
];
