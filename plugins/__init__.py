"""The methods that come with auditkit. Each loads as any third-party plugin would."""
