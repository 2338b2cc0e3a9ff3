/** An HTTP status and a JSON body. */
export type Answer = [status: number, body: object];

export function refusal(status: number, code: string | null, message = code): Answer {
  return [status, { error: { message, type: "invalid_request_error", param: null, code } }];
}
