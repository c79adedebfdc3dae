;;; Rate the last answer from Emacs, with its built-in jsonrpc library.

(require 'jsonrpc)
(require 'seq)
(require 'subr-x)

(defun afterword-thumbs-down (note)
  "Rate the last answer in this folder down, with NOTE."
  (interactive "sWhat was wrong? ")
  (let ((daemon (jsonrpc-process-connection
                 :name "afterword"
                 :process (lambda ()
                            (make-process :name "afterword" :command '("afterword" "connect")
                                          :connection-type 'pipe :coding 'utf-8-emacs-unix
                                          :noquery t :stderr (get-buffer-create "*afterword stderr*"))))))
    (unwind-protect
        (let* ((found (jsonrpc-request daemon :session.list
                                       `(:cwd ,(expand-file-name ".") :subagents :json-false)))
               (session (plist-get (plist-get (elt (plist-get found :sessions) 0) :header) :id))
               (page (jsonrpc-request daemon :session.messages
                                      `(:sessionId ,session :order "desc" :limit 50 :wellFormed t)))
               (answer (seq-find (lambda (each) (equal (plist-get each :role) "assistant"))
                                 (seq-map (lambda (each) (plist-get each :message))
                                          (plist-get page :messages))))
               (params `(:sessionId ,session :messageId ,(plist-get answer :id)
                         :rating "negative" :note ,note))
               (outcome (jsonrpc-request daemon :messageFeedback.put params)))
          (when-let* ((current (plist-get (plist-get outcome :error) :current)))
            (setq outcome (jsonrpc-request daemon :messageFeedback.put
                                           `(:ifVersion ,(plist-get current :version) ,@params))))
          (message "%s" (or (plist-get (plist-get outcome :error) :code) "Rated down.")))
      (jsonrpc-shutdown daemon))))
